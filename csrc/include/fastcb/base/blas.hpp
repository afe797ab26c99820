// BLAS and LAPACK through a table that the host fills, so that the core links nothing.
#pragma once

#include <stdexcept>

namespace fastcb {

// The Fortran routines of the same names: column-major, with 32-bit integers.
struct Blas {
  using Gemm = void(const char* transpose_a, const char* transpose_b, const int* m, const int* n,
                    const int* k, const double* alpha, const double* a, const int* lda,
                    const double* b, const int* ldb, const double* beta, double* c, const int* ldc);
  using Syrk = void(const char* triangle, const char* transpose, const int* n, const int* k,
                    const double* alpha, const double* a, const int* lda, const double* beta,
                    double* c, const int* ldc);
  using Potrf = void(const char* triangle, const int* n, double* a, const int* lda, int* info);
  using Potrs = void(const char* triangle, const int* n, const int* n_right, const double* a,
                     const int* lda, double* b, const int* ldb, int* info);

  Gemm* dgemm = nullptr;
  Syrk* dsyrk = nullptr;
  Potrf* dpotrf = nullptr;
  Potrs* dpotrs = nullptr;
};

inline Blas blas;

// For the constructors of whatever uses the table.
inline void require_blas() {
  if (!(blas.dgemm && blas.dsyrk && blas.dpotrf && blas.dpotrs)) {
    throw std::runtime_error("fastcb::blas is not filled; point it at a BLAS and LAPACK first");
  }
}

// c (m x n) = op(a) op(b) + keep * c, where op transposes for 'T' and does nothing for 'N'.
inline void gemm(char op_a, char op_b, int m, int n, int k, const double* a, int lda,
                 const double* b, int ldb, double keep, double* c, int ldc) {
  const double one = 1;
  blas.dgemm(&op_a, &op_b, &m, &n, &k, &one, a, &lda, b, &ldb, &keep, c, &ldc);
}

// Adds the outer product of each of `count` vectors to the lower triangle of `gram` (n x n).
inline void add_outer_products(const double* vectors, int count, int n, double* gram) {
  const double one = 1;
  blas.dsyrk("L", "N", &n, &count, &one, vectors, &n, &one, gram, &n);
}

// Replaces the lower triangle by its Cholesky factor; false if it is not positive definite.
inline bool cholesky(double* matrix, int n) {
  int info = 0;
  blas.dpotrf("L", &n, matrix, &n, &info);
  return info == 0;
}

// Replaces each of `count` right-hand sides by its solution.
inline void cholesky_solve(const double* factor, int n, double* sides, int count) {
  int info = 0;
  blas.dpotrs("L", &n, &count, factor, &n, sides, &n, &info);
}

}  // namespace fastcb
