// The log chance that a gamma with a rate of 1 lies below x. The gradient of Stan's gamma_lcdf is
// wrong in the far tail. So that is read only down to an edge, and the continued fraction of a beta
// with a vast second shape gives the fall from there.
vector gamma_log_chance(vector a, vector x) {
  int N = rows(x);
  vector[N] edge = log(a) - 2.5 * inv_sqrt(a);
  vector[N] beyond = (abs(edge - log(x)) + (edge - log(x))) / 2;
  vector[N] near = x .* exp(beyond);
  vector[N] below;
  for (n in 1:N) {
    below[n] = gamma_lcdf(near[n] | a[n], 1);
  }
  vector[N] vast = rep_vector(exp(50), N);
  return below + beta_log_fraction(a, vast, edge - beyond - 50) - beta_log_fraction(a, vast, edge - 50);
}
