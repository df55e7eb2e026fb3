// The log chance that a gamma with a rate of 1 lies above x. The gradient of Stan's gamma_lccdf is
// wrong for large shapes, and one less gamma_cdf loses its digits. So that is read only up to an
// edge, and a continued fraction gives the fall from there.
vector gamma_log_survival(vector a, vector x) {
  int N = rows(x);
  vector[N] edge = a + 3 * sqrt(a) + 4;
  vector[N] beyond = (abs(x - edge) + (x - edge)) / 2;
  vector[N] near = x - beyond;
  vector[N] below;
  for (n in 1:N) {
    below[n] = gamma_lcdf(near[n] | a[n], 1);
  }
  return log1m_exp(below) + gamma_log_fraction(a, edge + beyond) - gamma_log_fraction(a, edge);
}
