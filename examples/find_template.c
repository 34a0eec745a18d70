/* Finds a template in each frame of a stream, and prints where: FRAME ROW COLUMN SCORE.
 *
 *   cc find_template.c $(pkg-config --cflags --libs flcc) -o find_template
 *   cat frame*.pgm | ./find_template patch.pgm
 *   ffmpeg -i film.mp4 -f image2pipe -c:v pgm -pix_fmt gray - | ./find_template patch.pgm
 *
 * The pictures are binary PGM of 8 bits, and the frames are all of one size. */
#include <ctype.h>
#include <flcc.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int64_t shape[2];
  uint8_t* pixels;
} picture;

static void require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "find_template: %s\n", message);
  exit(1);
}

static void check(flcc_status status) { require(status == FLCC_OK, flcc_last_error()); }

/* Skips white space and comments. Returns 0 at the end of the file. */
static int has_more(FILE* file) {
  int letter;
  while (isspace(letter = getc(file)) || letter == '#') {
    if (letter != '#') continue;
    while (letter != '\n' && letter != EOF) letter = getc(file);
  }
  return ungetc(letter, file) != EOF;
}

static int read_number(FILE* file) {
  int number = 0;
  require(has_more(file) && fscanf(file, "%9d", &number) == 1 && number > 0, "bad PGM header");
  return number;
}

static picture read_pgm(FILE* file) {
  picture result;
  require(getc(file) == 'P' && getc(file) == '5', "a picture is not a binary PGM");
  result.shape[1] = read_number(file);
  result.shape[0] = read_number(file);
  require(read_number(file) <= 255 && isspace(getc(file)), "a picture has more than 8 bits");

  const size_t bytes = (size_t)(result.shape[0] * result.shape[1]);
  result.pixels = malloc(bytes);
  require(result.pixels != NULL, "a picture is too large");
  require(fread(result.pixels, 1, bytes, file) == bytes, "a picture is cut short");
  return result;
}

static void print_best(int frame, const float* scores, const int64_t shape[2]) {
  long long best = 0;
  for (long long i = 1; i < shape[0] * shape[1]; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%d %lld %lld %.4f\n", frame, best / shape[1], best % shape[1], scores[best]);
}

int main(int argc, char** argv) {
  require(argc == 2, "usage: find_template TEMPLATE.pgm < FRAMES");
  FILE* file = fopen(argv[1], "rb");
  require(file != NULL, "cannot open the template");
  const picture patch = read_pgm(file);
  fclose(file);

  /* All the work on the template is done here, once. */
  picture frame = read_pgm(stdin);
  flcc_problem problem = flcc_problem_init(FLCC_LCC, 2, frame.shape, patch.shape);
  problem.type = FLCC_U8;
  flcc_plan* plan;
  check(flcc_plan_create(&plan, &problem, patch.pixels));
  free(patch.pixels);

  int64_t shape[FLCC_MAX_OUTPUT_RANK];
  flcc_output_shape(plan, shape);
  float* scores = malloc(flcc_output_bytes(plan));
  require(scores != NULL, "the frames are too large");

  for (int number = 0;; ++number) {
    check(flcc_execute(plan, frame.pixels, scores, NULL));
    print_best(number, scores, shape);
    free(frame.pixels);
    if (!has_more(stdin)) break;
    frame = read_pgm(stdin);
    require(frame.shape[0] == problem.image[0] && frame.shape[1] == problem.image[1],
            "the frames differ in size");
  }

  free(scores);
  flcc_plan_destroy(plan);
  return 0;
}
