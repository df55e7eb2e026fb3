// Each row's log density that a Wiener process with drift v, started at a * w, first leaves (0, a)
// at 0 and at time t. It is NaN for t <= 0.
// The series for short times is read at u = t / a^2, or at 1.65 if that is less. From there the
// density without drift falls as exp(-pi^2 u / 2), to within 1e-10.
vector first_passage_log_density(vector t, vector v, vector a, vector w) {
  int N = rows(t);
  vector[N] scale = inv_square(a);
  vector[N] u = t .* scale;
  vector[N] gap = u - 1.65;
  vector[N] beyond = (gap + abs(gap)) * 0.5;
  vector[N] rate = inv(u - beyond);
  // Term k is (w + 2k) exp(-2k (k + w) / u). Products of two exponentials give k = -5 to 5.
  vector[N] twice = -2 * rate;
  vector[N] shift = w .* twice;
  vector[N] m1 = exp(twice - shift);
  vector[N] p1 = exp(twice + shift);
  vector[N] both = m1 .* p1;
  vector[N] m2 = m1 .* both;
  vector[N] m3 = m2 .* both;
  vector[N] m4 = m3 .* both;
  vector[N] p2 = p1 .* both;
  vector[N] p3 = p2 .* both;
  vector[N] p4 = p3 .* both;
  vector[N] minus = w - 6 + m4 .* (w - 8 + m4 .* both .* (w - 10));
  vector[N] plus = w + 6 + p4 .* (w + 8 + p4 .* both .* (w + 10));
  vector[N] series = w + m1 .* (w - 2 + m2 .* (w - 4 + m3 .* minus))
                     + p1 .* (w + 2 + p2 .* (w + 4 + p3 .* plus));
  return log(series .* scale .* rate .* sqrt(rate)) + w .* (0.25 * shift - v .* a)
         - 0.5 * (square(v) .* t + square(pi()) * beyond + log(2 * pi()));
}
