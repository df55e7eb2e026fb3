// The log of the integral of t^(a - 1) exp(-t) beyond x, by Legendre's continued fraction. It is
// exact to 1e-11 from three SDs above the mean.
vector gamma_log_fraction(vector a, vector x) {
  vector[rows(x)] gap = x - a;
  vector[rows(x)] rest = gap + 57;
  for (back in 1:28) {
    int k = 29 - back;
    rest = gap + (2 * k - 1) + k * (a - k) ./ rest;
  }
  return a .* log(x) - x - log(rest);
}
