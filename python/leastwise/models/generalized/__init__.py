"""The parts that `glm`, `logistic`, `poisson` and `multinomial` share."""
