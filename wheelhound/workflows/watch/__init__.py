"""`watch`: ticks that test a branch's newest build, and the issues that they keep."""
