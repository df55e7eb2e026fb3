// Several coefficients. Here v is the effects over their SDs, and has the block's correlations.
matrix[m, m] L = identity_matrix(m);
if (lkj_eta[k] > 0) {
  L = cholesky_factor_corr_jacobian(segment(free, at_cor, choose(m, 2)), m);
  jacobian += lkj_corr_cholesky_lpdf(L | lkj_eta[k]) - j * sum(log(diagonal(L)));
  at_cor += choose(m, 2);
}
matrix[m, m] whitener = rep_matrix(0, m, m);
whitener += mdivide_left_tri_low(L, identity_matrix(m));
vector[m] sds = rep_vector(0, m);
sds += segment(signed_sd, at_sd, m);
if (is_rotated[k]) {
  // A rotation keeps the covariance's determinant, and a density on it is one on the SDs and the
  // correlations over the SDs' product to the power m. So only the SDs' ratios enter.
  vector[m] own = segment(sd_group, at_sd, m);
  matrix[m, m] root = rep_matrix(0, m, m);
  root += block(rotation, at_sd, 1, m, m) * diag_pre_multiply(sds, L);
  vector[m] ratio = sqrt(rows_dot_self(root)) ./ own;
  sd_ratio[at_sd:(at_sd + m - 1)] = ratio;
  jacobian += -(m + 2 * (lkj_eta[k] - 1)) * sum(log(ratio));
}

// Each row of a level's precision is bordered by the data's pull and the helpers' coupling.
int width = m + 1 + r;
row_vector[width] across = rep_row_vector(sharpness, width);
across[1:m] = (square(sharpness) * sds)';
matrix[m, width] from_data = sds * across;
matrix[m, width] from_prior = rep_matrix(0, m, width);
from_prior[:, 1:m] = whitener' * whitener;

// A Cholesky factorisation of every level at once, from the last coefficient to the first.
array[m] matrix[j, width] factor;
matrix[j, m] shrink;
matrix[n, 1 + r] border;
for (back in 1:m) {
  int i = m + 1 - back;
  int first = (i - 1) * j;
  matrix[j, width] part = diag_post_multiply(block(site, at_site + first, 1, j, width), from_data[i])
                          + rep_matrix(from_prior[i], j);
  part[:, m + 1] = (sharpness * signed_sd[at_sd + i - 1]) * pull[(first + 1):(first + j)];
  for (done in (i + 1):m) {
    part -= diag_pre_multiply(factor[done][:, i], factor[done]);
  }
  vector[j] scale = inv_sqrt(part[:, i]);
  part = diag_pre_multiply(scale, part);
  factor[i] = part;
  shrink[:, i] = scale;
  border[(first + 1):(first + j)] = part[:, (m + 1):width];
}

vector[n] white = border[:, 1] + z[at_z:(at_z + n - 1)];
if (r > 0) {
  vector[r] on_helpers = tail(pull, r);
  matrix[n, r] coupling = border[:, 2:];
  matrix[r, n] turned = coupling';
  matrix[r, r] spread = inverse(cholesky_decompose(identity_matrix(r) - turned * coupling));
  vector[r] helpers = spread' * (spread * (on_helpers - turned * border[:, 1])
                                 + z[(at_z + n):(at_z + n + r - 1)]);
  white -= coupling * helpers;
  jacobian += sum(log(diagonal(spread))) - dot_self(helpers - on_helpers + turned * white) / 2;
}
matrix[j, m] v = rep_matrix(0, j, m);
for (i in 1:m) {
  v[:, i] = shrink[:, i]
            .* (white[((i - 1) * j + 1):(i * j)] - rows_dot_product(factor[i][:, 1:m], v));
}
jacobian += sum(log(shrink)) - dot_self(to_vector(v * whitener')) / 2;
u[at_u:(at_u + n - 1)] = to_vector(diag_post_multiply(v, sds));
