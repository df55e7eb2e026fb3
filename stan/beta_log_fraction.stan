// The log of a times the incomplete beta integral up to some log odds, by its continued fraction
// (DLMF 8.17.22). It is exact to 1e-8 from two or three SDs below the mean.
vector beta_log_fraction(vector a, vector b, vector odds) {
  vector[rows(odds)] p = inv_logit(odds);
  vector[rows(odds)] rest = ones_vector(rows(odds));
  for (back in 1:16) {
    int k = 17 - back;
    vector[rows(odds)] middle = a + (2 * k - 1);
    rest = 1 + k * (b - k) .* p ./ ((middle + 1) .* rest .* middle);
    rest = 1 - (a + (k - 1)) .* (a + b + (k - 1)) .* p ./ ((middle - 1) .* rest .* middle);
  }
  return a .* log(p) + b .* log1m(p) - log(rest);
}
