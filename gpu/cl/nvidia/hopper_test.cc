// Files of format 1 hold these marks in their source, so the texts here never change.

#include "gpu/cl/nvidia/hopper.h"

#include "gtest/gtest.h"

namespace ingot::cl::nvidia {
namespace {

TEST(Hopper, WritesTheMarksOfFormatOne) {
  EXPECT_STREQ(kHopperCover, "trap; // sm_90a ");
  EXPECT_STREQ(kResidentDirective, ".minnctapersm ");
  EXPECT_EQ(DeclareResidentGroups(2), "  __asm__ volatile(\"trap; // sm_90a .minnctapersm 2\");\n");
  EXPECT_EQ(DeclareLargeLocal("__local half*", "tile", 65536),
            "  uint tile_address;\n"
            "  __asm__ volatile(\"trap; // sm_90a "
            "{ .shared .align 1024 .b8 bytes[65536]; mov.u32 %0, bytes; }\"\n"
            "                   : \"=r\"(tile_address));\n"
            "  __local half* tile = (__local half*)(size_t)tile_address;\n");
}

TEST(Hopper, UncoversMarkedLinesAndMovesEachDirectiveToItsKernelsHead) {
  EXPECT_EQ(UncoverHopper(R"(.target sm_90
.entry first()
{
trap; // sm_90a .minnctapersm 2
trap; // sm_90a wgmma.fence.sync.aligned;
trap;
}
.entry second()
{
ret;
trap; // sm_90a .minnctapersm 3
}
)"),
            R"(.target sm_90a
.entry first()
.minnctapersm 2
{
wgmma.fence.sync.aligned;
trap;
}
.entry second()
.minnctapersm 3
{
ret;
}
)");
}

}  // namespace
}  // namespace ingot::cl::nvidia
