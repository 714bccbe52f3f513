# Lets a user's file choose this launcher without Hydra's plugin. Only n_jobs is read.
n_jobs: -1
