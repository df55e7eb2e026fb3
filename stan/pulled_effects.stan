// How standardised effects move under a pull on the effects, given their covariance's root.
matrix pulled_effects(matrix pull, matrix root, data matrix information_root) {
  int M = rows(root);
  matrix[M, M] factor = cholesky_decompose(
      identity_matrix(M) + tcrossprod(root' * information_root));
  matrix[M, M] whitener = mdivide_left_tri_low(factor, identity_matrix(M));
  return pull * (root * whitener' * whitener);
}
