// One coefficient: the same map in fewer steps, with the helpers taken to be independent.
real s = sharpness * signed_sd[at_sd];
vector[j] shrink = inv_sqrt(1 + rep_vector(square(s), j) .* segment(single_precision, at_single, j));
vector[j] level_sd = s * shrink;
vector[j] on_effects = pull[1:j];
vector[j] v;
if (r == 0) {
  v = shrink .* (level_sd .* on_effects + z[at_z:(at_z + j - 1)]);
} else {
  vector[j] variance = square(level_sd);
  row_vector[r] spread = inv_sqrt(1 - variance' * block(single_squares, at_single, 1, j, r));
  row_vector[r] on_helpers = pull[(j + 1):(j + r)]';
  row_vector[r] helpers = spread .* (
      spread .* (on_helpers - (variance .* on_effects)' * block(single_site, at_single, 1, j, r))
      + z[(at_z + j):(at_z + j + r - 1)]');
  on_effects -= block(single_site, at_single, 1, j, r) * helpers';
  v = shrink .* (level_sd .* on_effects + z[at_z:(at_z + j - 1)]);
  jacobian += sum(log(spread))
      - dot_self(helpers - on_helpers + s * (v' * block(single_site, at_single, 1, j, r))) / 2;
}
jacobian += sum(log(shrink)) - dot_self(v) / 2;
u[at_u:(at_u + j - 1)] = signed_sd[at_sd] * v;
