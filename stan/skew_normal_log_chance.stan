// The log chance that a standard skew normal lies below z. Stan's subtracts Owen's T from Phi,
// which leaves no digits in the short tail. So that is read only up to an edge, where alpha z is -3,
// and an integral in double-exponential steps gives the fall from there.
vector skew_normal_log_chance(vector z, vector alpha) {
  int N = rows(z);
  vector[N] depth = (abs(alpha) + alpha) .* z / -6 - 1;
  vector[N] beyond = 1 + (abs(depth) + depth) / 2;
  vector[N] near = z ./ beyond;
  vector[N] here = zeros_vector(N);
  vector[N] at_edge = zeros_vector(N);
  for (k in -7:8) {
    real u = exp(0.4 * k - exp(-0.4 * k));
    real weight = u * exp(-u) * (1 + exp(-0.4 * k));
    vector[N] widening = 1 + (2 * u / 9) * inv_square(beyond);
    here += weight * inv(sqrt(widening) .* (1 + square(alpha) .* widening));
    at_edge += weight / sqrt(1 + 2 * u / 9) * inv(1 + square(alpha) * (1 + 2 * u / 9));
  }
  // Both Phi and T underflow below -37, where their ratio depends on little but alpha z.
  vector[N] far = 1 + (abs(near + 30) - (near + 30)) / 60;
  vector[N] read;
  for (n in 1:N) {
    read[n] = skew_normal_lcdf(near[n] / far[n] | 0, 1, alpha[n] * far[n]);
  }
  return read + log_Phis(near) - log_Phis(near ./ far) + log(here ./ (at_edge .* square(beyond)))
         - (square(z) - square(near)) .* (1 + square(alpha)) / 2;
}
