/* FLCC: convolution, correlation and local correlation coefficients, on a GPU or the CPU.
 *
 *   int64_t image[] = {h, w}, window[] = {32, 32};
 *   flcc_problem problem = flcc_problem_init(FLCC_LCC, 2, image, window);
 *   flcc_plan* plan;
 *   if (flcc_plan_create(&plan, &problem, host_template) != FLCC_OK) puts(flcc_last_error());
 *   flcc_execute(plan, images, scores, stream);
 *   flcc_plan_destroy(plan);
 *
 * Arrays are contiguous and row-major. A plan serves one thread and one stream at a time; separate
 * plans share nothing. */
#ifndef FLCC_H
#define FLCC_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FLCC_MAX_RANK 3
#define FLCC_MAX_OUTPUT_RANK (FLCC_MAX_RANK + 2)

typedef int32_t flcc_status;
enum {
  FLCC_OK,
  FLCC_BAD_ARGUMENT,
  FLCC_OUT_OF_MEMORY, /* on the GPU or the host; later calls are unharmed */
  FLCC_DEVICE_ERROR,  /* no such GPU, no NVRTC, a failed launch */
  FLCC_INTERNAL_ERROR
};

typedef int32_t flcc_operation;
enum {
  FLCC_CONV = 1, /* y[i] = sum_j x[i - j + anchor] * t[j] */
  FLCC_CORR,     /* y[i] = sum_j x[i + j - anchor] * conj(t[j]) */
  FLCC_LCC       /* Pearson's coefficient of t with each window; 0 where either is flat */
};

typedef int32_t flcc_type;
enum {
  FLCC_TYPE_DEFAULT,
  FLCC_U8,
  FLCC_I8,
  FLCC_U16,
  FLCC_I16,
  FLCC_U32,
  FLCC_I32,
  FLCC_I64,
  FLCC_F16,
  FLCC_F32,
  FLCC_F64,
  FLCC_C64, /* a pair of floats, aligned to the pair; not for FLCC_LCC */
  FLCC_C128
};

/* The result's extent, for N samples and K taps. */
typedef int32_t flcc_mode;
enum {
  FLCC_MODE_DEFAULT, /* valid for FLCC_LCC, else same */
  FLCC_MODE_SAME,    /* N */
  FLCC_MODE_VALID,   /* N - K + 1 */
  FLCC_MODE_FULL     /* N + K - 1 */
};

/* What lies to the left of abcd. */
typedef int32_t flcc_border;
enum {
  FLCC_BORDER_DEFAULT,    /* ignore for FLCC_LCC, else zero */
  FLCC_BORDER_ZERO,       /* 000|abcd */
  FLCC_BORDER_CONSTANT,   /* vvv|abcd, where v is border_value */
  FLCC_BORDER_NEAREST,    /* aaa|abcd */
  FLCC_BORDER_SYMMETRIC,  /* cba|abcd */
  FLCC_BORDER_REFLECT101, /* dcb|abcd */
  FLCC_BORDER_WRAP,       /* bcd|abcd */
  FLCC_BORDER_IGNORE      /* only samples inside the image count; for FLCC_LCC */
};

/* What is measured is remembered, and serves later plans of any effort. */
typedef int32_t flcc_effort;
enum {
  FLCC_EFFORT_ESTIMATE,  /* plan at once, from earlier tunings or else a model */
  FLCC_EFFORT_MEASURE,   /* tune for some seconds, unless a like problem has been tuned */
  FLCC_EFFORT_EXHAUSTIVE /* run the tuner's whole search now */
};

#define FLCC_ANCHOR_DEFAULT (-1)

/* Start from flcc_problem_init. Later versions add fields at the end, with a default of zero.
 * What the pointers refer to is needed only during flcc_plan_create, and is in host memory. */
typedef struct flcc_problem {
  size_t struct_size;
  flcc_operation operation;
  int32_t rank;                  /* 1 to FLCC_MAX_RANK */
  int64_t image[FLCC_MAX_RANK];  /* the extents of one image, slowest first */
  int64_t window[FLCC_MAX_RANK]; /* and those of one template */

  int64_t batch;           /* images in each call; 1 */
  int64_t bank;            /* templates applied to each image; 1 */
  flcc_type type;          /* of the images; FLCC_F32 */
  flcc_type template_type; /* that of the images */
  flcc_type output_type;   /* FLCC_F32, or wider if the images or templates are F64 or complex */
  flcc_mode mode;
  flcc_border border;
  int32_t strict; /* if not 0, an output's error depends on its own window only */
  double border_value;
  int64_t anchor[FLCC_MAX_RANK]; /* the tap that lies on the output in same mode; SciPy's centre */
  const float* mask;             /* FLCC_LCC: a weight, 0 or more, for each sample of a window */
  const uint8_t* image_mask;     /* FLCC_LCC: 0 for each sample of an image that does not count */

  const char* device;    /* "cuda", "cuda:N" or "cpu"; NULL is a GPU if there is one */
  const char* database;  /* the file of tunings; NULL is the user's own for that device */
  double tuning_seconds; /* after which tuning winds up; 0 leaves it to the effort */
  flcc_effort effort;
  int32_t reserved; /* 0 */
} flcc_problem;

/* It is inline so that struct_size is that of the header with which the caller was compiled. */
static inline flcc_problem flcc_problem_init(flcc_operation operation, int rank,
                                             const int64_t* image, const int64_t* window) {
  flcc_problem problem;
  int axis;
  memset(&problem, 0, sizeof problem);
  problem.struct_size = sizeof problem;
  problem.operation = operation;
  problem.rank = rank;
  problem.batch = 1;
  problem.bank = 1;
  problem.type = FLCC_F32;
  for (axis = 0; axis < FLCC_MAX_RANK; ++axis) {
    if (axis < rank && rank <= FLCC_MAX_RANK && image && window) {
      problem.image[axis] = image[axis];
      problem.window[axis] = window[axis];
    }
    problem.anchor[axis] = FLCC_ANCHOR_DEFAULT;
  }
  return problem;
}

typedef struct flcc_plan flcc_plan;

/* Copies the templates, [bank][window...], from host memory. If they are NULL, the plan is for
 * flcc_execute_pairs. It loads every kernel and waits for its uploads. It works in the calling
 * thread's CUDA context, or else the primary one. On failure *plan is NULL. */
flcc_status flcc_plan_create(flcc_plan** plan, const flcc_problem* problem, const void* templates);

/* The plan may be NULL. */
void flcc_plan_destroy(flcc_plan* plan);

/* From images [batch][image...] to results [batch][bank][...], which may not overlap them.
 * `stream` is a cudaStream_t, a CUstream or NULL. With device pointers this only enqueues, so a
 * CUDA graph can capture it. With any host pointer it returns when the results are complete. A plan
 * on the CPU takes host pointers only. */
flcc_status flcc_execute(flcc_plan* plan, const void* images, void* results, void* stream);

/* The same, with each image's own templates: [batch][bank][window...]. */
flcc_status flcc_execute_pairs(flcc_plan* plan, const void* images, const void* templates,
                               void* results, void* stream);

/* Writes the extents of the results and returns their number, or -1 for a NULL argument. The batch
 * and the bank lead, each only if it is above 1, so FLCC_MAX_OUTPUT_RANK entries always suffice. */
int flcc_output_shape(const flcc_plan* plan, int64_t* shape);

/* The size of the results of one call; 0 for a NULL plan. */
size_t flcc_output_bytes(const flcc_plan* plan);

/* Where the plan runs, and by which recipe. The texts last as long as the plan; "" for NULL. */
const char* flcc_plan_device(const flcc_plan* plan);
const char* flcc_plan_variant(const flcc_plan* plan);

/* Why this thread's latest failed call failed. The text lasts until its next failure. */
const char* flcc_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
