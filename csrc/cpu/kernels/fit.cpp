// The Correction's local least squares; uieplug/correction/operators/fit.py gives the definition.
#include "simd.h"

namespace uieplug::ISA {
namespace {

// The weighted sums that a window needs: 1, p, d, then p·pᵀ's upper half, then d·pᵀ.
constexpr int kPreview = 1, kChange = 4, kSquares = 7, kCross = 13, kMoments = 22;
constexpr int kSymmetric[3][3] = {{0, 1, 2}, {1, 3, 4}, {2, 4, 5}};

INLINE void add_moments(Floats weight, const Floats (&p)[3], const Floats (&d)[3],
                        Floats (&sum)[kMoments]) {
  sum[0] += weight;
  UNROLL for (int i = 0; i < 3; ++i) {
    const Floats weighted = weight * p[i];
    sum[kPreview + i] += weighted;
    sum[kChange + i] += weight * d[i];
    UNROLL for (int j = 0; j < 3; ++j) {
      if (j >= i) sum[kSquares + kSymmetric[i][j]] += weighted * p[j];
      sum[kCross + 3 * j + i] += weighted * d[j];
    }
  }
}

// matrix = prior + (cov(d, p) − prior · cov(p)) · (cov(p) + ε)⁻¹. Returns the colours' deviation.
INLINE Floats solve(const Floats (&sum)[kMoments], const float* prior, float epsilon,
                    Floats (&matrix)[3][3]) {
  const Floats share = 1 / max(sum[0], splat(1e-6f));
  Floats mean[3], covariance[3][3], ridge[3][3];
  UNROLL for (int i = 0; i < 3; ++i) mean[i] = sum[kPreview + i] * share;
  UNROLL for (int i = 0; i < 3; ++i)
    UNROLL for (int j = 0; j < 3; ++j) {
      covariance[i][j] = sum[kSquares + kSymmetric[i][j]] * share - mean[i] * mean[j];
      ridge[i][j] = covariance[i][j] + (i == j ? epsilon : 0);
    }
  // Gaussian elimination, as LDLᵀ: cofactors would cancel at a sharp grey edge.
  const Floats inverse0 = 1 / ridge[0][0];
  const Floats l10 = ridge[1][0] * inverse0, l20 = ridge[2][0] * inverse0;
  const Floats inverse1 = 1 / (ridge[1][1] - l10 * ridge[1][0]);
  const Floats rest21 = ridge[2][1] - l20 * ridge[1][0], l21 = rest21 * inverse1;
  const Floats inverse2 = 1 / (ridge[2][2] - l20 * ridge[2][0] - l21 * rest21);

  UNROLL for (int c = 0; c < 3; ++c) {
    Floats b[3];
    UNROLL for (int i = 0; i < 3; ++i) {
      b[i] = (sum[kCross + 3 * c + i] - sum[kChange + c] * mean[i]) * share;
      UNROLL for (int j = 0; j < 3; ++j) b[i] -= prior[3 * c + j] * covariance[j][i];
    }
    b[1] -= l10 * b[0];
    b[2] = (b[2] - l20 * b[0] - l21 * b[1]) * inverse2;
    b[1] = b[1] * inverse1 - l21 * b[2];
    b[0] = b[0] * inverse0 - l10 * b[1] - l20 * b[2];
    UNROLL for (int i = 0; i < 3; ++i) matrix[c][i] = prior[3 * c + i] + b[i];
  }
  return sqrt(max((covariance[0][0] + covariance[1][1] + covariance[2][2]) / 3, splat(0.0f)));
}

}  // namespace

void fit_correction(Call call, const float* preview, const float* change, const float* weight,
                    Index height, Index width, const float* prior, Index radius, float epsilon,
                    float flat, float flat_gain, float textured, float max_gain, float* grid) {
  const Index plane = height * width, pitch = round_up(width, kLanes) + 2 * radius;
  const auto read = [=](const float* picture, Index y, Index x, Floats(&rgb)[3]) {
    UNROLL for (int c = 0; c < 3; ++c)
      rgb[c] = load(picture + c * plane + y * width + x, width - x);
  };

  parallel(call.threads, height, [=](Index begin, Index end) {
    Scratch scratch;
    float* columns = scratch.take(kMoments * pitch);  // sums down the window, zeros either side
    std::memset(columns, 0, kMoments * pitch * sizeof(float));
    Floats p[3], d[3];
    for (Index y = begin; y < end; ++y) {
      for (Index x = 0; x < width; x += kLanes) {
        Floats sum[kMoments] = {};
        for (Index row = max<Index>(0, y - radius); row <= min(height - 1, y + radius); ++row) {
          read(preview, row, x, p);
          read(change, row, x, d);
          add_moments(load(weight + row * width + x, width - x), p, d, sum);
        }
        for (int m = 0; m < kMoments; ++m) store(columns + m * pitch + radius + x, sum[m]);
      }

      for (Index x = 0; x < width; x += kLanes) {
        Floats sum[kMoments] = {}, matrix[3][3];
        for (int m = 0; m < kMoments; ++m)
          for (Index i = 0; i <= 2 * radius; ++i) sum[m] += load(columns + m * pitch + x + i);
        const Floats deviation = solve(sum, prior, epsilon, matrix);
        const Floats texture = min(max((deviation - flat) / (textured - flat), splat(0.0f)), splat(1.0f));
        const Floats bound = flat_gain + (max_gain - flat_gain) * texture * texture;
        read(preview, y, x, p);
        read(change, y, x, d);
        UNROLL for (int c = 0; c < 3; ++c) {
          const Floats* row = matrix[c];
          const Floats gain = sqrt(row[0] * row[0] + row[1] * row[1] + row[2] * row[2]);
          const Floats limit = bound / max(gain, bound);
          float* cell = grid + 4 * c * plane + y * width + x;
          UNROLL for (int i = 0; i < 3; ++i) {
            store(cell + i * plane, row[i] * limit, width - x);
            d[c] -= row[i] * limit * p[i];
          }
          store(cell + 3 * plane, d[c], width - x);
        }
      }
    }
  });
}

}  // namespace uieplug::ISA
