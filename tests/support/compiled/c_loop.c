#include <fastcb/c_api.h>

int play(const fcb_learner* learner, int rounds, const double* X, const double* rewards,
         int64_t* actions, double* probs) {
  int status = FCB_OK;
  for (int64_t t = 0; t < rounds && !status; ++t) {
    const fcb_context x = fcb_dense(X + t * learner->n_features, learner->n_features);
    status = learner->choose(learner->self, &x, &actions[t], &probs[t]);
    if (status) break;
    const double reward = rewards[t * learner->n_actions(learner->self) + actions[t]];
    status = learner->update(learner->self, &x, actions[t], reward, probs[t]);
  }
  return status;
}

int label(const fcb_active_learner* learner, int rounds, const double* X, const double* labels,
          int64_t* asked, double* probs) {
  int status = learner->abi_version == FCB_ACTIVE_ABI_VERSION ? FCB_OK : FCB_FAILED;
  for (int64_t t = 0; t < rounds && !status; ++t) {
    const fcb_context x = fcb_dense(X + t * learner->n_features, learner->n_features);
    status = learner->query(learner->self, &x, &asked[t], &probs[t]);
    if (!status && asked[t]) status = learner->update(learner->self, &x, labels[t], probs[t]);
  }
  return status;
}

int fill_pages(int rounds, const fcb_ranker* ranker, const double* X, const double* rewards,
               int64_t* pages) {
  int status = ranker->abi_version == FCB_RANKER_ABI_VERSION ? FCB_OK : FCB_FAILED;
  for (int64_t t = 0; t < rounds && !status; ++t, pages += 3) {
    const fcb_context x = fcb_dense(X + t * ranker->n_features, ranker->n_features);
    double probs[3], earned[3];
    if ((status = ranker->choose(ranker->self, &x, pages, probs, 3))) break;
    for (int j = 0; j < 3; ++j) earned[j] = rewards[t * ranker->n_actions(ranker->self) + pages[j]];
    status = ranker->update(ranker->self, &x, pages, earned, probs, 3);
  }
  return status;
}
