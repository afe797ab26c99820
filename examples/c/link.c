/* A radio link that learns which rate to send at. A faster one needs a cleaner channel, and the
   sender sees only a noisy measurement and whether its last frame arrived. */
#include <fastcb/c_api.h>
#include <stdio.h>

static const double bits[] = {1, 2, 4, 6};
static const double needed_db[] = {2, 8, 15, 22};

/* Sends a frame at each signal strength. Returns the mean bits delivered, or -1 after an error. */
double transmit(const fcb_learner* learner, const double* true_db, const double* measured_db,
                int64_t frames) {
  if (learner->abi_version != FCB_ABI_VERSION || learner->n_actions(learner->self) != 4) {
    fputs("pass a learner with 4 actions, from the fastcb that this was built for\n", stderr);
    return -1;
  }
  double total = 0, arrived = 1;
  for (int64_t t = 0; t < frames; ++t) {
    const double features[] = {measured_db[t], arrived};
    const fcb_context x = fcb_dense(features, 2);
    int64_t rate;
    double prob;
    if (learner->choose(learner->self, &x, &rate, &prob) != FCB_OK) goto failed;
    arrived = true_db[t] >= needed_db[rate];
    if (learner->update(learner->self, &x, rate, arrived * bits[rate], prob) != FCB_OK) goto failed;
    total += arrived * bits[rate];
  }
  return total / frames;

failed:
  fprintf(stderr, "%s\n", learner->last_error());
  return -1;
}
