"""Record the calls that a program makes of Paddle, and make one of them again by itself."""
