// A bounded parameter's prior, up to a constant. `prior` holds its kind, then its arguments.
real log_prior(real value, data vector prior) {
  real kind = prior[1];
  real a = prior[2];
  real b = prior[3];
  if (kind == 1) return -(a + 1) / 2 * log1p(square((value - b) / prior[4]) / a);  // student_t
  if (kind == 2) return -square((value - a) / b) / 2;                              // normal
  if (kind == 3) return (a - 1) * log(value) - b * value;                          // gamma
  if (kind == 4) return -(a + 1) * log(value) - b / value;                         // inv_gamma
  if (kind == 5) return -square((log(value) - a) / b) / 2 - log(value);            // lognormal
  if (kind == 6) return (a - 1) * log(value) + (b - 1) * log1m(value);             // beta
  return 0;                                                                        // flat
}
