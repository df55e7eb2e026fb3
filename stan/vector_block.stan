// Several coefficients: turn to the axes on which every level's precision is diagonal.
matrix[m, m] L = identity_matrix(m);
if (lkj_eta[k] > 0) {
  L = cholesky_factor_corr_jacobian(segment(free, at_cor, choose(m, 2)), m);
  jacobian += lkj_corr_cholesky_lpdf(L | lkj_eta[k]);
  at_cor += choose(m, 2);
}
matrix[m, m] root = diag_pre_multiply(sharpness * segment(signed_sd, at_sd, m), L);
tuple(matrix[m, m], vector[m]) eigen
    = eigendecompose_sym(crossprod(block(curvature_root, at_sd, 1, m, m) * root));
matrix[m, m] vectors = eigen.1;
vector[m] values = eigen.2;
matrix[m, m] axes = rep_matrix(0, m, m);
axes += vectors;
row_vector[m] information = rep_row_vector(0, m);
information += values';
matrix[m, m] F = root * axes;
vector[n] shrink = to_vector(inv_sqrt(1 + segment(level_weight, at_level, j) * information));

// The axes' signs and order are arbitrary; turning z with them cancels that.
matrix[j, m] by_level;
matrix[j, m] z_by_level;
for (i in 1:m) {
  by_level[:, i] = pull[((i - 1) * j + 1):(i * j)];
  z_by_level[:, i] = z[(at_z + (i - 1) * j):(at_z + i * j - 1)];
}
vector[n] on_effects = to_vector(by_level * F) .* shrink;
vector[n] white = on_effects + to_vector(z_by_level * axes);
if (r > 0) {
  // One product would do for all, but Stan 2.39's to_vector misreads a slice of such a node.
  matrix[n, r] coupling;
  for (i in 1:r) {
    coupling[:, i] = to_vector(block(site, at_site + (i - 1) * j, 1, j, m) * F);
  }
  coupling = diag_pre_multiply(shrink, coupling);
  matrix[r, n] across = coupling';
  matrix[r, r] spread = inverse(cholesky_decompose(identity_matrix(r) - across * coupling));
  vector[r] helpers = spread' * (spread * (pull[(n + 1):] - across * on_effects)
                                 + z[(at_z + n):(at_z + n + r - 1)]);
  white -= coupling * helpers;
  jacobian += sum(log(diagonal(spread))) - dot_self(helpers - pull[(n + 1):] + across * white) / 2;
}
vector[n] v = white .* shrink;
jacobian += sum(log(shrink)) - dot_self(v) / 2;
for (i in 1:m) {
  by_level[:, i] = v[((i - 1) * j + 1):(i * j)];
}
u[at_u:(at_u + n - 1)] = to_vector(by_level * (F / sharpness)');
