"""Time: when each row was observed, in which series, and what follows from that."""
