// log(Phi(x)), continued below -30 by its asymptotic series, since Phi soon underflows.
vector log_Phis(vector x) {
  vector[rows(x)] beyond = (abs(x + 30) - (x + 30)) / 2;
  vector[rows(x)] r = inv(30 + beyond);
  vector[rows(x)] r2 = square(r);
  real at_edge = (1 - inv(900) * (1 - inv(900) * (3 - 15 * inv(900)))) / 30;
  return log(erfc((x + beyond) * -sqrt(0.5)) .* r .* (1 - r2 .* (1 - r2 .* (3 - 15 * r2)))
             * (0.5 / at_edge))
         - beyond .* (30 + beyond / 2);
}
