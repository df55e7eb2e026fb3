// The table: a one for offsets, the effects, the other columns' part, then each block's part
// for every pair of a stimulus and a level.
vector[n_table] shared = rep_vector(1, n_table);
if (n_unfolded > 0) {
  shared[(Q + 2):(Q + 1 + n_unfolded)] = X * x;
}
if (Q > 0) {
  vector[Q] effects = u;
  if (P > 0) {
    effects += fold * x;
  }
  shared[2:(Q + 1)] = effects;
  int at_effect = 1;
  int at_stimulus = 1;
  int at_table = Q + 2 + n_unfolded;
  for (k in 1:K) {
    int n = n_stimuli[k];
    if (n > 0) {
      matrix[M[k], J[k]] by_level;
      for (i in 1:M[k]) {
        by_level[i] = effects[(at_effect + (i - 1) * J[k]):(at_effect + i * J[k] - 1)]';
      }
      shared[at_table:(at_table + n * J[k] - 1)]
          = to_vector(block(stimuli, at_stimulus, 1, n, M[k]) * by_level);
    }
    at_effect += J[k] * M[k];
    at_stimulus += n;
    at_table += n * J[k];
  }
}
vector[n_linear] linear
    = csr_matrix_times_vector(n_linear, n_table, entry_value, entry_column, entry_start, shared);
