// Loads an .ingot file and runs it, in C99.

#include <stdio.h>

#include "gpu/api/ingot.h"

int main(int count, char** words) {
  if (count != 2) {
    fprintf(stderr, "Usage: plain_c digits.ingot\n");
    return 2;
  }
  float pixels[8][8] = {{0}};
  for (int row = 0; row < 8; ++row) pixels[row][3] = pixels[row][4] = 1;  // An upright stroke.
  float scores[10];
  const IngotInput input = {pixels, sizeof(pixels)};
  const IngotOutput output = {scores, sizeof(scores)};

  IngotDevice* device = NULL;
  IngotModel* model = NULL;
  IngotSession* session = NULL;
  IngotError* error = ingot_open_device(NULL, &device);
  if (!error) error = ingot_load(device, words[1], NULL, &model);
  if (!error) error = ingot_new_session(model, &session);
  if (!error) error = ingot_session_run(session, &input, 1, &output, 1);
  ingot_session_free(session);
  ingot_model_free(model);
  ingot_device_free(device);
  if (error) {
    fprintf(stderr, "%s\n", ingot_error_message(error));
    ingot_error_free(error);
    return 1;
  }

  int best = 0;
  for (int digit = 1; digit < 10; ++digit) best = scores[digit] > scores[best] ? digit : best;
  printf("The stroke is a %d.\n", best);
  return 0;
}
