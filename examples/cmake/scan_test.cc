#include "scan.h"

#include <gtest/gtest.h>

// Run whole, the program ends here, and says nothing of the other tests.
TEST(Total, OfNothing) { EXPECT_EQ(total({}), 0); }

TEST(Total, OfThree) { EXPECT_EQ(total({1, 2, 3}), 6); }

TEST(Scan, AddsUp) { EXPECT_EQ(scan({1, 2, 3}), (std::vector<int>{1, 3, 6})); }

TEST(Scan, OnTwoDevices) { GTEST_SKIP() << "not written yet"; }
