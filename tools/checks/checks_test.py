"""Shows that each check fails when its rule is broken."""

import shutil
from pathlib import Path
from typing import Any

import pytest

from count_tests import count, skips
from layers import faults_of
from manual import faults_of_page
from targets import Target, dependency_faults, layering_faults, parse
from tidy import complaints_about, in_batches, with_headers

TIDY_CONFIG = Path(".clang-tidy").absolute()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def faults_of_route(*route: str, is_test: bool = False) -> list[str]:
    targets = {
        label: Target(label, deps=list(route[index + 1 : index + 2]), is_test=is_test)
        for index, label in enumerate(route)
    }
    return list(layering_faults(targets[route[0]], targets))


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("//gpu/common/task:task", "//gpu/cl:device"),
        ("//gpu/common/kernels:conv", "//gpu/glsl:dialect"),
        ("//serialization:reader", "@opencl_headers//:opencl_headers"),
        ("//gpu/cl:device", "//gpu/gl:device"),
        ("//gpu/vk:device", "//gpu/gl:device"),
        ("//gpu/glsl:dialect", "//gpu/vk/dialect:spirv"),
        ("//gpu/api:runtime_vk", "@glslang//:glslang"),
        ("//gpu/glsl:dialect", "//gpu/cl/dialect:dialect"),
        ("//gpu/glsl:dialect", "//gpu/gl:device"),
        ("//gpu/glsl:dialect", "//gpu/common/ir:graph"),
        ("//gpu/cl:device", "//gpu/glsl:dialect"),
        ("//gpu/common/compiler:compile", "//gpu/backends:apis"),
        ("//gpu/api:runtime", "//gpu/common/fusion:task_graph"),
        ("//gpu/api:runtime", "//gpu/common/schedule:chains"),
        ("//gpu/api:runtime", "//gpu/backends:dialects"),
        ("//gpu/api:runtime", "//gpu/glsl:sources"),
        ("//gpu/gl:device", "//gpu/common/ir:graph"),
        ("//gpu/api:runtime", "//gpu/common/import/onnx:onnx"),
        ("//gpu/api:runtime", "//gpu/common/passes:fuse"),
        ("//gpu/api:runtime", "//gpu/common/kernels:conv"),
        ("//gpu/api:runtime", "//gpu/cl/dialect:dialect"),
    ],
)
def test_a_forbidden_dependency_is_found_through_others(start: str, end: str) -> None:
    [fault] = faults_of_route(start, "//other:between", end)
    assert fault.endswith(f"{start} -> //other:between -> {end}")
    assert not faults_of_route(start, "//other:between", end, is_test=True)


def test_the_runtime_may_link_backends() -> None:
    assert not faults_of_route("//gpu/api:runtime", "//gpu/cl:device", "//serialization:plan")


@pytest.mark.parametrize("header", ["CL/cl.h", "EGL/egl.h", "GLES3/gl31.h"])
def test_a_gpu_header_needs_no_dependency_to_be_found(header: str) -> None:
    target = Target("//gpu/common/task:task", includes={header})
    assert len(list(layering_faults(target, {target.label: target}))) == 1


@pytest.mark.parametrize(
    ("source", "deps", "want"),
    [
        ('#include "b.h"\n#include <vector>', ["//:b"], []),
        ('#include "b.h"', [], ["includes b.h, but does not list //:b"]),
        ("", ["//:b"], ["lists //:b, but includes none of its headers"]),
        ("#include <gtest/gtest.h>", ["@googletest//:gtest_main"], []),
        ("#include <fp16.h>", [], ["includes a header of @fp16//:fp16, but does not list it"]),
    ],
)
def test_targets_list_what_they_include(source: str, deps: list[str], want: list[str]) -> None:
    Path("a.cc").write_text(source)
    listed = "".join(f'<label value="{label}"/>' for label in deps)
    targets = parse(f"""<query>
      <rule class="cc_library" name="//:a">
        <list name="srcs"><label value="//:a.cc"/></list><list name="deps">{listed}</list>
      </rule>
      <rule class="cc_library" name="//:b"><list name="hdrs"><label value="//:b.h"/></list></rule>
    </query>""")
    assert list(dependency_faults(targets["//:a"], targets)) == want


def faults_of_file(path: str, text: str) -> list[str]:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return faults_of(path)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("gpu/common/passes/a.h", "gpu/common/compiler/tuning/b.h"),
        ("gpu/common/kernels/matmul/a.h", "gpu/common/fusion/b.h"),
        ("gpu/common/schedule/a.h", "serialization/b.h"),
        ("gpu/glsl/a.h", "gpu/gl/b.h"),
        ("gpu/api/device_info.h", "gpu/common/target/b.h"),
        ("gpu/backends/a.h", "gpu/api/runtime.h"),
        ("gpu/api/a.h", "tools/cli/b.h"),
    ],
)
def test_no_folder_includes_a_later_one(earlier: str, later: str) -> None:
    [fault] = faults_of_file(earlier, f'#include "{later}"')
    assert f"includes {later}, of a later folder" in fault
    assert not faults_of_file(later, f'#include "{earlier}"')
    assert not faults_of_file(earlier.replace(".h", "_test.cc"), f'#include "{later}"')


def test_a_new_folder_needs_a_row() -> None:
    assert "has no row" in faults_of_file("gpu/common/new/a.cc", "")[0]


@pytest.mark.parametrize(
    "text",
    ["// NVIDIA's", "kTensorCores", "a tensor-core tile", "SUM_IN_WARPS", "kInlinePtx", "PoCL"],
)
def test_a_vendor_is_named_only_in_its_places(text: str) -> None:
    for path in ("gpu/common/fusion/a.cc", "gpu/common/kernels/intel/a.cl", "serialization/a.fbs"):
        [fault] = faults_of_file(path, f"\n{text}")
        assert fault.startswith(f"{path}:2: ")
    for path in ("gpu/common/target/a.cc", "gpu/common/kernels/families.cc", "gpu/cl/a.cc"):
        assert not faults_of_file(path, text)


def test_a_vendors_folder_is_its_own_and_other_words_are_free() -> None:
    assert not faults_of_file("gpu/common/kernels/nvidia/a.cl", "// A warp of Hopper's.")
    assert faults_of_file("gpu/common/kernels/nvidia/a.cl", "// As on Intel.")
    assert faults_of_file("gpu/common/kernels/matmul/adreno.cl", "")
    assert not faults_of_file("gpu/common/ir/a.cc", "// Normalize a malicious, intelligible name.")


def test_the_tidy_cache_sees_indirect_headers() -> None:
    Path("a.cc").write_text('#include "b.h"\n#include <vector>')
    Path("b.h").write_text('#include "c.h"')
    Path("c.h").write_text('#include "b.h"')
    assert with_headers(Path("a.cc")) == [Path("a.cc"), Path("b.h"), Path("c.h")]


def test_sources_with_one_private_name_are_in_different_batches() -> None:
    Path("shared.h").write_text("int Shared();")
    texts = {"a.cc": "int Own() {}", "b.cc": "struct Own {};", "c.cc": "int Shared() {}"}
    for name, text in texts.items():
        Path(name).write_text(f'#include "shared.h"\n{text}')
    a, b, c = (Path(name) for name in texts)
    assert in_batches([a, b, c]) == [[a, c], [b]]
    b.write_text(c.read_text())
    assert in_batches([b, c]) == [[b], [c]]


def test_a_complaint_in_a_batch_is_traced_to_its_source() -> None:
    shutil.copy(TIDY_CONFIG, ".")
    Path("gpu").mkdir()
    sources = [Path(f"gpu/{name}.cc") for name in "abc"]
    for source in sources:
        source.write_text(f"int {source.stem}(int x) {{ return x; }}")
    assert not complaints_about(sources)
    sources[1].write_text("int b(int x) { return x == x; }")
    [(source, complaint)] = complaints_about(sources).items()
    assert source == sources[1]
    assert "misc-redundant-expression" in complaint


@pytest.mark.parametrize(
    ("page", "faults"),
    [
        ("```cpp\nint a;  // A remark.\n  int c;\n```", 0),
        ("```cpp\nint c;\nint a;\n```", 1),
        ("```c\nint d;\n```", 1),
        ("```sh\nint d;\n```", 0),
        ("# The `Top`\n[a](page.md) [b](#the-top) [c](https://example.com)", 0),
        ("[a](gone.md) [b](page.md#gone)", 2),
    ],
)
def test_the_manual_has_only_compiled_code_and_live_links(page: str, faults: int) -> None:
    Path("page.md").write_text(page)
    assert len(list(faults_of_page(Path("page.md"), ["int a;\nint b;\nint c;\n"]))) == faults


def result_event(status: str, cases: str) -> dict[str, Any]:
    report = Path("test.xml").absolute()
    report.write_text(f"<testsuite>{cases}</testsuite>")
    outputs = [{"name": "test.xml", "uri": report.as_uri()}]
    return {"testResult": {"status": status, "testActionOutput": outputs}}


def test_cases_are_counted() -> None:
    cases = "<testcase/><testcase/><testcase><failure/></testcase><testcase><skipped/></testcase>"
    assert count([result_event("FAILED", cases)], 3) == {"passed": 2, "failed": 1, "skipped": 1}


def test_a_skip_is_told_with_its_reason() -> None:
    note = '<skipped message="a.cc:1&#10;No GPU.&#10;"/>'
    event = result_event("PASSED", f'<testcase/><testcase classname="A" name="B">{note}</testcase>')
    assert list(skips([event, {"completed": {}}])) == ["Skipped A.B: No GPU."]


def test_crashes_and_build_errors_are_failures() -> None:
    assert count([result_event("TIMEOUT", "<testcase/>")], 3)["failed"] == 1
    assert count([{"completed": {}}, {"completed": {}}], 1)["failed"] == 2
    assert count([result_event("PASSED", "<testcase/>")], 2) == {"passed": 1, "failed": 1}
