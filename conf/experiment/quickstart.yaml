# Breach rate against battery life in the default paddock: 576 runs of 20 cows.
days: 3
power:
  replace_after_s: 0  # compares working tags

hydra:
  sweeper:
    params:
      response: none,naive,trained
      controller.warning_m: 5,10,20
      controller.near_interval_s: 2,5,15,45
      seed: range(0,16)
