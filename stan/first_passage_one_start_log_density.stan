// As first_passage_log_density, but quicker, where all rows have the same relative start w.
// With one cosine for all rows, it pays to leave the series for short times early, at u = 0.63, and
// to continue with two terms of that for long times.
vector first_passage_one_start_log_density(vector t, vector v, vector a, real w) {
  int N = rows(t);
  vector[N] scale = inv_square(a);
  vector[N] u = t .* scale;
  vector[N] gap = u - 0.63;
  vector[N] twice_beyond = gap + abs(gap);
  vector[N] rate = inv(u - 0.5 * twice_beyond);
  // Term k is (w + 2k) exp(-2k (k + w) / u). Products of two exponentials give k = -3 to 2.
  vector[N] m1 = exp(2 * (w - 1) * rate);
  vector[N] p1 = exp(-2 * (w + 1) * rate);
  vector[N] both = m1 .* p1;
  vector[N] m2 = m1 .* both;
  vector[N] early = w + m1 .* (w - 2 + m2 .* (w - 4 + (w - 6) * (m2 .* both)))
                    + p1 .* (w + 2 + (w + 4) * (p1 .* both));
  real second = 4 * cos(pi() * w) * exp(-1.5 * square(pi()) * 0.63);
  real first = inv((1 + second) * sqrt(2 * pi()));
  vector[N] late = first + first * second * exp(-0.75 * square(pi()) * twice_beyond);
  return log(early .* late .* scale .* rate .* sqrt(rate)) - square(w) / 2 * rate
         - square(pi()) / 4 * twice_beyond - v .* (w * a + 0.5 * (v .* t));
}
