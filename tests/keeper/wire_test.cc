#include "keeper/wire.h"

#include <gtest/gtest.h>

#include "keepers/daemon_side.h"
#include "output.h"

namespace berth::keeper {
namespace {

using namespace std::string_literals;
using wire::Type;

std::string a_keepers_whole_life() {
  std::string stream;
  wire::append(stream, Type::welcome, {wire::kVersion + 1, 300}, "a later field");
  wire::append(stream, Type::output, {300}, "one\0"s);
  wire::append(stream, static_cast<Type>(200), {}, "a later type");
  wire::append(stream, Type::written, {7});
  wire::append(stream, Type::output, {304}, "two");
  wire::append(stream, Type::exit, {2, 9, 1}, "tail");
  wire::append(stream, Type::caught_up);
  return stream;
}

TEST(Wire, ReadsTheSameHoweverTheStreamIsSplit) {
  const std::string stream = a_keepers_whole_life();
  for (std::size_t split = 0; split <= stream.size(); ++split) {
    SCOPED_TRACE(split);
    DaemonSide side(300);
    std::string output;
    ASSERT_TRUE(side.receive(stream.substr(0, split), output));
    EXPECT_EQ(side.caught_up(), split == stream.size());
    ASSERT_TRUE(side.receive(stream.substr(split), output));
    EXPECT_EQ(output, "one\0two"s);
    EXPECT_EQ(side.written(), 7U);
    EXPECT_TRUE(side.caught_up());
    const Exit exit = side.exit().value_or(Exit{});
    EXPECT_EQ(exit.signal, 9);
    EXPECT_FALSE(exit.code);
    EXPECT_TRUE(exit.requested);
    EXPECT_EQ(exit.stderr_tail, "tail");
  }
}

// Keepers that are already running understand these bytes and no others.
TEST(Wire, KeepsTheBytesOfVersionOne) {
  DaemonSide side(0x0102);
  side.write(3, "hi");
  side.acknowledge(4);
  side.end_tree();
  side.release();
  EXPECT_EQ(side.take_outgoing(),
            "\1\x10\0\0\0\1\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0"
            "\2\x0a\0\0\0\3\0\0\0\0\0\0\0hi"
            "\3\x08\0\0\0\4\0\0\0\0\0\0\0"
            "\4\0\0\0\0"
            "\5\0\0\0\0"s);
  EXPECT_EQ(side.take_outgoing(), "");
}

TEST(Wire, RefusesAGapInTheOutput) {
  std::string output;
  EXPECT_FALSE(DaemonSide(299).receive(a_keepers_whole_life(), output));
  EXPECT_EQ(output, "");
}

TEST(Wire, RefusesAnImpossibleSizeWithoutWaitingForTheRest) {
  std::string output;
  EXPECT_FALSE(DaemonSide(0).receive("\x11\xff\xff\xff\xff", output));
  EXPECT_FALSE(DaemonSide(0).receive("\x11\7\0\0\0"s, output));
}

TEST(Output, KeepsOffsetsAcrossBlocksAndDrops) {
  Output output;
  output.append(std::string(Output::kBlockBytes - 1, '.') + "abc");
  output.drop_before(Output::kBlockBytes - 1);
  EXPECT_EQ(output.from(output.begin()), "a");
  EXPECT_EQ(output.from(output.begin() + 1), "bc");
  output.drop_before(output.end() + 100);
  output.drop_before(0);
  output.append("d");
  EXPECT_EQ(output.begin(), Output::kBlockBytes + 2);
  EXPECT_EQ(output.from(output.begin()), "d");
}

}  // namespace
}  // namespace berth::keeper
