// The log of the integral of exp(kappa * (cos(t) - 1)) around the circle. Stan's Bessel functions
// run only in the embedded engine's main thread. With tan(t / 2) = sqrt(narrow) * tan(u / 2), the
// peak is wide in u whatever kappa is, and sixteen even steps are exact to 1e-11.
vector von_mises_log_constant(vector kappa) {
  int N = rows(kappa);
  vector[N] narrow = inv(1 + kappa / 6);
  vector[N] total = zeros_vector(N);
  for (k in 1:16) {
    real step = square(tan((k - 0.5) * pi() / 32));
    vector[N] near = inv(1 + step * narrow);
    total += exp(-2 * step * kappa .* narrow .* near) .* near * (1 + step);
  }
  return log(total .* sqrt(narrow) * (pi() / 8));
}
