"""A flag for a config_setting, which spares Ingot's users a dependency on Skylib."""

visibility("private")

bool_flag = rule(implementation = lambda _: [], build_setting = config.bool(flag = True))
