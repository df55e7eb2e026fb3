// How standardised effects move under a pull on the effects, given their covariance's root.
matrix pulled_effects(matrix pull, matrix root, matrix information_root) {
  int M = rows(root);
  matrix[M, M] precision = add_diag(crossprod(information_root' * root), 1);
  matrix[M, M] whitener = mdivide_left_tri_low(cholesky_decompose(precision), identity_matrix(M));
  return pull * (root * crossprod(whitener));
}
