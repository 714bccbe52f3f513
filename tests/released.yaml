# What herdtag 0.1.0 released, which test_released.py holds every later version to.
# Add to it at a release. Take nothing out, since users' programs depend on every line.
#
# commands   each command's flags. ARG1 is its first positional argument
# keys       the settings of each task
# python     each import path and its names. A name with several paths is described under one
#   takes      the parameters. `=` marks one that has a default
#   returns    the members of each class that it returns, if that class has no released name

commands:
  herdtag: [--version]
  herdtag sim: [ARG1, --response, --cows, --days, --pull, --seed, --plot, --out, --config-dir,
    --json]
  herdtag sweep: [ARG1, --samples, --design, --pair, --out, --jobs, --scheduler, --config-dir,
    --dry-run, -m, --multirun, --json]
  herdtag sensitivity: [ARG1, --samples, --outcome, --pair, --out, --jobs, --scheduler,
    --config-dir, --dry-run, --json]
  herdtag optimize: [ARG1, --where, --max-breaches, --budget, --fresh-seeds, --optimizer-seed,
    --pair, --out, --jobs, --scheduler, --config-dir, --json]
  herdtag compare: [ARG1, --a, --b, --out, --jobs, --scheduler, --config-dir, --json]
  herdtag plot: [ARG1, --out, --json]
  herdtag fit: [ARG1, --p-chance, --p-detect, --column, --timezone, --day-first, --month-first,
    --out, --json]
  herdtag keys: [ARG1, --task, --config-dir, --json]
  herdtag tracks: [ARG1, --column, --timezone, --day-first, --month-first, --max-speed,
    --save, --out, --json]
  herdtag social: [ARG1, --radius, --tick-s, --half-life-h, --permutations, --seed, --start,
    --end, --column, --timezone, --day-first, --month-first, --max-speed, --out, --json]
  herdtag contacts: [ARG1, --radius, --tolerance-s, --fixed-bins, --start, --end, --column,
    --timezone, --day-first, --month-first, --max-speed, --out, --json]
  herdtag demo: [ARG1, --server, --cows, --speed, --head-start, --response, --lat, --lon,
    --pull, --heartbeat, --seed, --duration, --drop, --trial, --wait, --config-dir, --json]
  herdtag fence: []
  herdtag fence show: [ARG1, --name, --index, --crs, --column, --out, --json]
  herdtag firmware: []
  herdtag firmware config: [ARG1, --out, --config-dir, --json]
  herdtag firmware settings: [ARG1, --built-with, --region, --revision, --config-dir,
    --json]
  herdtag firmware fence: [ARG1, --name, --index, --crs, --column, --id, --clear, --max-corners,
    --max-error, --region, --revision, --json]
  herdtag firmware codec: [--out, --json]
  herdtag health: []
  herdtag health score: [ARG1, --readings, --model, --ignore, --radius, --column, --readings-column,
    --timezone, --day-first, --month-first, --max-speed, --out, --json]
  herdtag health eval: [ARG1, --seeds, --first-seed, --model, --all, --out, --jobs, --config-dir,
    --json]
  herdtag health train: [ARG1, --herds, --out, --jobs, --config-dir, --json]
  herdtag trial: []
  herdtag trial simulate: [ARG1, --out, --config-dir, --json]
  herdtag trial plan: [ARG1, --width, --out, --jobs, --scheduler, --config-dir, --json]
  herdtag calibrate: []
  herdtag calibrate gps: [ARG1, --select, --credit, --column, --timezone, --day-first,
    --month-first, --out, --json]
  herdtag calibrate herd: [ARG1, --start, --end, --hold-out, --utc-offset-h, --credit,
    --column, --timezone, --day-first, --month-first, --out, --json]
  herdtag shepherd: []
  herdtag shepherd eval: [ARG1, --policy, --flock, --seeds, --first-seed, --simulator,
    --out, --jobs, --config-dir, --json]
  herdtag shepherd watch: [ARG1, --policy, --flock, --seed, --simulator, --speed, --width,
    --out, --config-dir, --json]
  herdtag shepherd collect: [ARG1, --teacher, --driver, --drives, --flock, --every, --frames,
    --simulator, --out, --jobs, --config-dir, --json]
  herdtag shepherd train: [ARG1, --from, --demos, --out, --jobs, --config-dir, --json]
  herdtag shepherd lidar: [ARG1, --policy, --seeds, --first-seed, --simulator, --out,
    --config-dir, --json]
  herdtag shepherd webots: [ARG1, ARG2, --sheep, --policy, --mode, --drives, --seed, --teacher,
    --start, --no-start, --config-dir, --json]
  herdtag shepherd play: [ARG1, --sheep, --seed, --rival, --watch, --replay, --rate, --out,
    --json]
  herdtag shepherd strombom: [--sizes, --seeds, --jobs, --out, --json]
  herdtag shepherd calibrate: [ARG1, --rounds, --credit, --out, --json]
  herdtag-server: [--host, --port, --db, --region, --downlinks-per-day, --controller,
    --tiles, --radius, --tick-s, --half-life-h, --import-tts, --json]

keys:
  fence: [cows, days, pull, seed, fence, fence.file, fence.name, fence.index, fence.crs,
    fence.columns, controller, controller.kind, controller.warning_m, controller.near_interval_s,
    controller.idle_interval_s, controller.max_speed_m_per_s, controller.closing_m, controller.retreat_m,
    controller.stall_s, controller.walk_speed_m_per_s, controller.graze_speed_m_per_s,
    controller.sure_closing_m_per_s, controller.graze_interval_s, controller.outside_interval_s,
    controller.doubt_s, controller.gps_error_m, controller.gps_memory_s, controller.gps_jitter_fraction,
    controller.a, controller.b, controller.c, controller.d, controller.source, controller.accelerometer,
    controller.max_accuracy_m, controller.breach_margin_m, controller.breach_fixes, controller.bursts_per_episode,
    controller.burst_gap_s, controller.cooldown_s, controller.bursts_per_hour, controller.bursts_per_day,
    controller.report_interval_s, controller.sham_fraction, controller.trial, controller.turn_retreat_m,
    controller.trial_log, controller.health_interval_s, gps, gps.sigma_m, gps.tail, gps.tau_s,
    gps.outlier_fraction, gps.outlier_sigma_m, gps.outlier_accuracy_m, gps.accuracy_mean_m,
    gps.accuracy_sigma_m, gps.accuracy_min_m, gps.accuracy_coupling, gps.failure_fraction,
    gps.hot_start_s, gps.wake_delay_s, gps.wake_sigma_m, gps.wake_tail, accelerometer,
    accelerometer.delay_s, accelerometer.wrong_fraction, accelerometer.min_spell_s, accelerometer.mean_spell_s,
    response, response.label, response.p_initial, response.p_asymptote, response.tau_bursts,
    response.bursts_heard, response.animal_sd, response.stimulus, response.undetermined,
    response.draws, response.draw, herd, herd.graze_chance, herd.walk_chance, herd.graze_speed_m_per_s,
    herd.walk_speed_m_per_s, herd.graze_s, herd.walk_s, herd.rest_s, herd.heading_memory_s,
    herd.day_start_h, herd.day_end_h, herd.night_activity, herd.midday_activity, herd.retreat_speed_m_per_s,
    herd.retreat_s, herd.pull_x_m, herd.pull_y_m, herd.return_after_s, herd.clique_size,
    herd.spacing_m, herd.clique_spacing_m, herd.aloof_fraction, herd.synchrony, herd.follow_chance,
    herd.follow_radius_m, herd.condition_strength, herd.onset_h, herd.sensor_noise, herd.sensor_noise_c,
    herd.cow_spread, herd.cow_spread_c, power, power.battery_mah, power.shelf_life_days,
    power.solar_mah_per_day, power.gps_acquiring_ma, power.gps_tracking_ma, power.gps_backup_ua,
    power.ephemeris_s, power.ephemeris_interval_s, power.transmit_ma, power.receive_ma,
    power.receive_s, power.radio_sleep_ua, power.sounder_ma, power.burst_s, power.accelerometer_ua,
    power.classifier_ua, power.processor_ua, radio, radio.region, radio.spreading_factor,
    radio.bandwidth_khz, radio.payload_bytes, radio.fair_use_s, task, experiment]
  health: [cows, days, pull, seed, fence, fence.file, fence.name, fence.index, fence.crs,
    fence.columns, controller, controller.kind, controller.warning_m, controller.near_interval_s,
    controller.idle_interval_s, controller.max_speed_m_per_s, controller.closing_m, controller.retreat_m,
    controller.stall_s, controller.walk_speed_m_per_s, controller.graze_speed_m_per_s,
    controller.sure_closing_m_per_s, controller.graze_interval_s, controller.outside_interval_s,
    controller.doubt_s, controller.gps_error_m, controller.gps_memory_s, controller.gps_jitter_fraction,
    controller.a, controller.b, controller.c, controller.d, controller.source, controller.accelerometer,
    controller.max_accuracy_m, controller.breach_margin_m, controller.breach_fixes, controller.bursts_per_episode,
    controller.burst_gap_s, controller.cooldown_s, controller.bursts_per_hour, controller.bursts_per_day,
    controller.report_interval_s, controller.sham_fraction, controller.trial, controller.turn_retreat_m,
    controller.trial_log, controller.health_interval_s, gps, gps.sigma_m, gps.tail, gps.tau_s,
    gps.outlier_fraction, gps.outlier_sigma_m, gps.outlier_accuracy_m, gps.accuracy_mean_m,
    gps.accuracy_sigma_m, gps.accuracy_min_m, gps.accuracy_coupling, gps.failure_fraction,
    gps.hot_start_s, gps.wake_delay_s, gps.wake_sigma_m, gps.wake_tail, accelerometer,
    accelerometer.delay_s, accelerometer.wrong_fraction, accelerometer.min_spell_s, accelerometer.mean_spell_s,
    response, response.label, response.p_initial, response.p_asymptote, response.tau_bursts,
    response.bursts_heard, response.animal_sd, response.stimulus, response.undetermined,
    response.draws, response.draw, herd, herd.graze_chance, herd.walk_chance, herd.graze_speed_m_per_s,
    herd.walk_speed_m_per_s, herd.graze_s, herd.walk_s, herd.rest_s, herd.heading_memory_s,
    herd.day_start_h, herd.day_end_h, herd.night_activity, herd.midday_activity, herd.retreat_speed_m_per_s,
    herd.retreat_s, herd.pull_x_m, herd.pull_y_m, herd.return_after_s, herd.clique_size,
    herd.spacing_m, herd.clique_spacing_m, herd.aloof_fraction, herd.synchrony, herd.follow_chance,
    herd.follow_radius_m, herd.condition_strength, herd.onset_h, herd.sensor_noise, herd.sensor_noise_c,
    herd.cow_spread, herd.cow_spread_c, power, power.battery_mah, power.shelf_life_days,
    power.solar_mah_per_day, power.gps_acquiring_ma, power.gps_tracking_ma, power.gps_backup_ua,
    power.ephemeris_s, power.ephemeris_interval_s, power.transmit_ma, power.receive_ma,
    power.receive_s, power.radio_sleep_ua, power.sounder_ma, power.burst_s, power.accelerometer_ua,
    power.classifier_ua, power.processor_ua, radio, radio.region, radio.spreading_factor,
    radio.bandwidth_khz, radio.payload_bytes, radio.fair_use_s, health.report_interval_s,
    health.missing_fraction, health.case_fraction, health.first_onset_h, health.flat_fraction,
    health.heat, health.model, health.ignore, social.radius_m, social.tick_s, social.half_life_s,
    task, experiment]
  shepherd: [sheep, policy, simulator, time_limit_s, seed, flock, flock.radius_m, flock.wander_m_per_s,
    flock.flee_m_per_s, flock.flee_m, flock.separation_m, flock.cohesion_m, flock.wall_m,
    flock.turn_rad_per_s, flock.flee_weight, flock.separation_weight, flock.cohesion_weight,
    flock.fleeing_cohesion_weight, flock.alignment_weight, flock.wall_weight, flock.wander_weight,
    flock.wander_memory_s, lidar.field_deg, lidar.rays_per_deg, lidar.range_m, lidar.noise_m,
    lidar.true_positions, task, experiment]
  training: [teacher, frames, every_steps, fewest_sheep, most_sheep, time_limit_s, validation_drives,
    seed, flock, flock.radius_m, flock.wander_m_per_s, flock.flee_m_per_s, flock.flee_m,
    flock.separation_m, flock.cohesion_m, flock.wall_m, flock.turn_rad_per_s, flock.flee_weight,
    flock.separation_weight, flock.cohesion_weight, flock.fleeing_cohesion_weight, flock.alignment_weight,
    flock.wall_weight, flock.wander_weight, flock.wander_memory_s, lidar.field_deg, lidar.rays_per_deg,
    lidar.range_m, lidar.noise_m, lidar.true_positions, bc, bc.drives, bc.shoved_share,
    bc.width, bc.depth, bc.epochs, bc.batch, bc.learning_rate, dagger, dagger.rounds,
    dagger.drives, dagger.teacher_share, dagger.epochs, dagger.learning_rate, rl, rl.rounds,
    rl.critic_rounds, rl.fields, rl.choices, rl.epochs, rl.batch, rl.learning_rate, rl.critic_learning_rate,
    rl.clip, rl.noise, rl.last_noise, rl.kl_weight, rl.horizon_s, rl.trace_s, rl.penning_reward,
    rl.progress_reward_per_m, rl.time_cost_per_s, evolve, evolve.course, evolve.generations,
    evolve.hidden, evolve.first_sheep, evolve.last_sheep, evolve.duels, evolve.duel_s,
    evolve.mutation, evolve.inheritance, evolve.strays, task, experiment]

presets:
  fence: [default]
  controller: [predictive, standard]
  gps: [collar_canopy, collar_open, default, duty_cycled, honest_accuracy, slow_wake]
  accelerometer: [default]
  response: [naive, none, trained]
  herd: [default, range, social, subtle]
  power: [default, solar]
  radio: [as923, au915, eu868, us915]
  flock: [default, real]
  bc: [default]
  dagger: [default]
  rl: [aggressive, default, no_kl]
  evolve: [default]
  task: [fence, health, shepherd]
  experiment: [quickstart]

routes:
- GET /
- GET /animals
- GET /animals/{tag_id}
- POST /api/demo/commands
- POST /api/demo/poll
- GET /api/events
- GET /api/exports/{name}.csv
- GET /api/fences
- POST /api/fences
- POST /api/fences/import
- DELETE /api/fences/{fence}
- GET /api/fences/{fence}
- PATCH /api/fences/{fence}
- POST /api/fences/{fence}/assign
- GET /api/herds
- GET /api/herds/{herd}/alerts
- GET /api/herds/{herd}/graph
- POST /api/imports/tts
- GET /api/openapi.json
- GET /api/summary
- GET /api/tags
- GET /api/tags/{tag}
- POST /api/tags/{tag}/downlink
- DELETE /api/tags/{tag}/fence
- GET /api/tags/{tag}/health
- GET /api/tags/{tag}/social
- GET /api/tags/{tag}/track
- GET /api/undecoded
- GET /dashboard
- POST /ingest/chirpstack
- POST /ingest/ttn
- GET /login
- POST /login
- POST /logout
- GET /openapi.json
- GET /social

star imports:
  herdtag: [HerdtagWarning, InputError, calibrate_gps, calibrate_herd, collect_demonstrations,
    compare, evaluate_health, evaluate_shepherd, fit, front_table, load, measure_lidar,
    optimize, plan_trial, read_tracks, score_health, sensitivity, simulate_trial, summarise,
    sweep, train_health, train_shepherd]
  herdtag.sim: [AccelerometerModel, Config, Fence, FenceController, GpsModel, Herd, HerdModel,
    PowerModel, RadioModel, Response, Scenario, SimResult, Usage, Vitals, advance, load_fence,
    run]
  herdtag.plots: [animate_drive, plot_alerts, plot_breach_vs_battery, plot_by_day, plot_curve,
    plot_detection, plot_evolution, plot_fence, plot_fit, plot_flock_fit, plot_fronts,
    plot_gps_autocorrelation, plot_gps_fit, plot_heatmap, plot_herd_fit, plot_learning,
    plot_lidar_errors, plot_penning, plot_real_tracks, plot_scatter, plot_sensitivity,
    plot_social_history, plot_sociogram, plot_strombom, plot_tracks, plot_trial_plan]
  herdtag.social: [Analysis, Contacts, Graph, GraphSettings, Tracker, analyse, contacts,
    load_history]
  herdtag.social.health: [FEATURES, LEVELS, SENSORS, Assessment, HealthModel, Monitor]
  herdtag.tag.wire: [FENCE_PORT, FLAG_DELAYED, FLAG_FENCE_ACK, FLAG_SETTINGS_ODD, FLAG_STALE_FIX,
    HEALTH_PORT, REPORT_PORT, SETTINGS_PORT, TRIAL_PORT, VERSION, Assembler, Burst, DecodeError,
    FenceMessage, FittedFence, Health, Outbox, Projection, Report, SettingsMessage, TrialLog,
    decode_uplink, fit_to_tag, fragment]
  herdtag.readers.boundaries: [Boundary, list_paddocks, read_boundary]
  herdtag.readers.tables: [Layout, Source, Table, open_table, read_table]

python:
  herdtag:
    HerdtagWarning:
    InputError:
    calibrate_gps:
      takes: paths, *, select=, columns=, timezone=, day_first=
      returns:
      - attributes: [assumed, comparison, dropped, fitted, logs, model, regimes, warnings]
        methods:
          save: {takes: 'path, credit='}
    calibrate_herd:
      takes: source, *, start=, end=, hold_out=, utc_offset_h=, columns=, timezone=, day_first=,
        progress=
      returns:
      - attributes: [comparison, error, estimates, held_out, herd, hours_per_day, logbook,
          misfit, model_steps, steps, utc_offset_h, walked_km_per_day, warnings]
        methods:
          save: {takes: 'path, credit='}
          source_text: {takes: ''}
          with_status: {takes: status}
    collect_demonstrations:
      takes: overrides=, *, drives=, driver=, simulator=, jobs=, config_dir=
    compare: {takes: 'source=, a=, b=, *, out=, jobs=, scheduler=, config_dir='}
    evaluate_health:
      takes: overrides=, *, seeds=, first_seed=, model=, all_scenarios=, jobs=, config_dir=
    evaluate_shepherd:
      takes: overrides=, *, policy=, flock=, seeds=, first_seed=, jobs=, config_dir=
    fit:
      takes: log, *, p_chance=, p_detect=, columns=, timezone=, day_first=
      returns:
      - attributes: [animal_sd, animals, cues, curve, draws, groups, habituates, label,
          p_asymptote, p_chance, p_constant, p_flat, p_initial, p_same_groups, response,
          shams, simulated, stimulus, tau_bursts, title, warnings]
        methods:
          as_dict: {takes: ''}
          report: {takes: ''}
          save: {takes: path}
    front_table: {takes: 'dataset, max_breaches='}
    load: {takes: path}
    measure_lidar:
      takes: overrides=, *, seeds=, first_seed=, config_dir=
      returns:
      - attributes: [distances_m, dog_m, errors_m, is_astray, offsets_m, phantom_detections_m,
          phantom_tracks_m]
        methods:
          figures: {takes: ''}
    optimize:
      takes: overrides=, *, where=, max_breaches=, budget=, fresh_seeds=, optimizer_seed=,
        pair=, out=, jobs=, scheduler=, config_dir=
    plan_trial: {takes: 'overrides=, *, out=, jobs=, scheduler=, config_dir='}
    read_tracks:
      takes: source, *, columns=, timezone=, day_first=, max_speed_m_per_s=
      returns:
      - attributes: [dropped, fixes, notices, origin, rows_read]
        methods:
          by_animal: {takes: ''}
    score_health:
      takes: tracks, readings=, *, model=, ignore=, settings=, on_tick=
      returns:
      - attributes: [alerts, scored_cow_days, sensors, tick_s, ticks, unscored_cow_days]
        methods:
          count: {takes: level=}
          per_cow_day: {takes: level=}
    sensitivity:
      takes: overrides=, *, samples=, outcomes=, pair=, out=, jobs=, scheduler=, config_dir=
    simulate_trial:
      takes: overrides=, *, config_dir=
      returns:
      - attributes: [log, p_detect, result]
        methods:
          save: {takes: path}
    summarise: {takes: dataset}
    sweep:
      takes: overrides=, *, samples=, design=, pair=, out=, jobs=, scheduler=, config_dir=
    train_health: {takes: 'overrides=, *, herds=, jobs=, config_dir='}
    train_shepherd:
      takes: goal=, overrides=, *, out=, start=, demos=, jobs=, config_dir=
      returns:
      - attributes: [evolution, learning, paths]
    plots:
    sim:
    social:
    __version__:
  herdtag.errors:
    InputError:
    HerdtagWarning:
  herdtag.files:
    output_folder: {takes: out}
    unused_path: {takes: path}
    write_atomically: {takes: 'path, content'}
    write_csv: {takes: 'path, table'}
  herdtag.plots:
    animate_drive: {takes: 'recording, *, speed=, width_px='}
    plot_alerts: {takes: 'scores, ax='}
    plot_breach_vs_battery: {takes: 'dataset, ax='}
    plot_by_day: {takes: 'dataset, ax='}
    plot_curve: {takes: 'dataset, key, outcome=, ax='}
    plot_detection: {takes: 'dataset, ax='}
    plot_evolution: {takes: 'history, ax='}
    plot_fence: {takes: 'fence, warning_m=, ax='}
    plot_fit: {takes: 'fit, ax='}
    plot_flock_fit: {takes: 'fit, ax=, credit='}
    plot_fronts: {takes: 'dataset, ax='}
    plot_gps_autocorrelation: {takes: 'fit, ax='}
    plot_gps_fit: {takes: 'fit, ax='}
    plot_heatmap: {takes: 'dataset, x, y, outcome=, ax='}
    plot_herd_fit: {takes: 'fit, ax=, *, panel='}
    plot_learning: {takes: 'curves, ax='}
    plot_lidar_errors: {takes: 'judged, ax=, *, caption='}
    plot_penning: {takes: 'dataset, ax='}
    plot_real_tracks: {takes: 'tracks, ax='}
    plot_scatter: {takes: 'dataset, key, outcome=, ax='}
    plot_sensitivity: {takes: 'indices, outcomes=, ax='}
    plot_social_history: {takes: 'history, ax='}
    plot_sociogram: {takes: 'source, ax='}
    plot_strombom: {takes: 'grid, ax='}
    plot_tracks: {takes: 'results, ax='}
    plot_trial_plan: {takes: 'dataset, ax=, outcome='}
  herdtag.plots.herd:
    plot_herd_fit:
  herdtag.readers.boundaries:
    Boundary:
      takes: name, polygon_m, origin, area_m2, vertices, holes, sliver_holes, notices
      attributes: [area_m2, holes, name, notices, origin, polygon_m, sliver_holes, vertices]
    list_paddocks: {takes: 'path, *, columns='}
    read_boundary: {takes: 'path, name=, index=, *, crs=, columns='}
  herdtag.readers.cue_logs:
    read_cue_log:
      takes: source, *, columns=, timezone=, day_first=
      returns:
      - attributes: [bursts, dropped, notices, rows_read, stimulus]
  herdtag.readers.readings:
    read_readings:
      takes: source, *, columns=, timezone=, day_first=
      returns:
      - attributes: [dropped, notices, rows]
  herdtag.readers.tables:
    Layout:
      takes: spellings, needs, numbers=, labels=
      attributes: [labels, needs, numbers, spellings]
      methods:
        role_of: {takes: header}
    Source:
    Table:
      takes: cells, headers, chosen, separator, notices
      attributes: [cells, chosen, headers, notices, separator]
      methods:
        quote: {takes: 'role, row'}
    open_table: {takes: 'source, layout, columns='}
    read_table: {takes: 'data, layout, columns='}
  herdtag.readers.tracks:
    read_tracks:
  herdtag.shepherd.dog:
    Dog:
      takes: policy=, lidar=, sheep_radius_m=, teacher=
      attributes: [action, advice, detections_m, mind, observation, policy, ray_angles_rad,
        tracks_m]
      methods:
        reset: {takes: ''}
        step: {takes: 'ranges_m, pose, sheep_m='}
  herdtag.shepherd.env:
    Floats:
    PENNING_REWARD:
    PROGRESS_REWARD_PER_M:
    STEP_REWARD:
    ShepherdEnv:
      takes: '**kwargs'
      methods:
        reset: {takes: '*, seed=, options='}
        step: {takes: action}
    ShepherdVectorEnv:
      takes: num_envs, **kwargs
      attributes: [metadata]
      methods:
        reset: {takes: '*, seed=, options='}
        step: {takes: actions}
  herdtag.shepherd.game.course_file:
    load_course:
      takes: name_or_path
      returns:
      - attributes: [dog_m, fences_m, limit_s, lines_m, name, pen_m, size_m, start_m,
          stretches_m]
        methods:
          as_mapping: {takes: ''}
          clearance_m: {takes: places_m}
          from_mapping: {takes: values}
  herdtag.shepherd.game.evolving.network_file:
    load_network:
      takes: path=
      returns:
      - attributes: [layers]
        methods:
          arrays: {takes: ''}
          from_archive: {takes: 'archive, inputs, outputs'}
  herdtag.shepherd.game.evolving.trainer:
    evolve: {takes: 'settings, folder, seed=, jobs='}
    Evolution:
      takes: course=, generations=, hidden=, first_sheep=, last_sheep=, duels=, duel_s=,
        mutation=, inheritance=, strays=
      attributes: [course, duel_s, duels, first_sheep, generations, group, hidden, inheritance,
        last_sheep, mutation, strays]
      methods:
        flat_keys: {takes: ''}
        from_mapping: {takes: values}
        full_name: {takes: name}
        keys: {takes: ''}
  herdtag.shepherd.game.players:
    FLOCKS:
    PLAYERS:
    Rating:
      takes: games, success, low, high, penned_fraction, median_time_s, failed_seeds
      attributes: [failed_seeds, games, high, low, median_time_s, penned_fraction, success]
    new_player: {takes: 'name, course'}
    flock_for: {takes: seed}
    play_out:
      takes: name, course, sheep, seed
      returns:
      - attributes: [path_m, penned, penned_at_s, places_m, player, sheep, time_s, times_s]
        methods:
          places_at: {takes: time_s}
          summary: {takes: ''}
    rate: {takes: 'name, course, seeds, sheep='}
  herdtag.shepherd.game.state:
    Bodies:
      takes: places_m, velocities_m_per_s, whims, is_penned
      attributes: [is_penned, places_m, velocities_m_per_s, whims]
    Game:
      takes: course, sheep, seed
      attributes: [bodies, course, dog_m, is_over, is_penned, sheep_m, sheep_m_per_s,
        steps, steps_left, time_s]
      methods:
        draw_noise: {takes: steps}
        fork: {takes: ''}
        step: {takes: command}
    Player:
    run_to: {takes: 'game, place_m'}
  herdtag.shepherd.game.survey:
    survey:
      takes: course
      returns:
      - attributes: [clearance_m, onward, remaining_m, stands_m, waypoint_m]
  herdtag.shepherd.learning.demonstrations:
    Demonstrations:
      takes: observations, actions, lengths, frames, every_steps, made=
      attributes: [actions, every_steps, frames, lengths, made, observations]
      methods:
        joined: {takes: parts}
        load: {takes: path}
        save: {takes: path}
        stack_rows: {takes: ''}
        stacked: {takes: ''}
    Notes:
      takes: frames, every_steps
      methods:
        add: {takes: dog}
        finish: {takes: '**kwargs'}
  herdtag.shepherd.learning.policy:
    load_policy:
      takes: name
      returns:
      - attributes: [digest, every_steps, frames, made, network]
        methods:
          save: {takes: path}
  herdtag.shepherd.observation:
    NAMES:
  herdtag.shepherd.physics.driving:
    demonstrate: {takes: 'drive, dog, frames, every_steps'}
  herdtag.shepherd.physics.minds:
    Minds:
      takes: drive
      attributes: [drive, is_over, penned, pose, sheep_m, worlds]
      methods:
        add_noise: {takes: ranges_m}
        ask: {takes: 'dog, ranges_m'}
        choose_for_sheep: {takes: out_m_per_s}
        place: {takes: 'pose, sheep_m'}
  herdtag.shepherd.physics.scene:
    scene_xml: {takes: 'sheep, sheep_radius_m'}
  herdtag.shepherd.science.calibration:
    calibrate_flock:
      takes: path, *, rounds=, progress=
      returns:
      - attributes: [comparison, factors, fitted, frames, held_out, model, parameters]
        methods:
          save: {takes: 'path, credit='}
          source_text: {takes: ''}
  herdtag.shepherd.science.threshold:
    success_grid: {takes: 'sizes=, seeds=, *, jobs=, progress='}
  herdtag.shepherd.settings:
    MAX_SHEEP:
    MAX_RAYS:
    SIMULATORS:
    COMPILED:
    MUJOCO:
    PHYSICS_NOISE_M:
    FlockModel:
      takes: '*, radius_m=, wander_m_per_s=, flee_m_per_s=, flee_m=, separation_m=, cohesion_m=,
        wall_m=, turn_rad_per_s=, flee_weight=, separation_weight=, cohesion_weight=,
        fleeing_cohesion_weight=, alignment_weight=, wall_weight=, wander_weight=, wander_memory_s='
      attributes: [alignment_weight, cohesion_m, cohesion_weight, flee_m, flee_m_per_s,
        flee_weight, fleeing_cohesion_weight, group, radius_m, separation_m, separation_weight,
        turn_rad_per_s, wall_m, wall_weight, wander_m_per_s, wander_memory_s, wander_weight]
    LidarModel:
      takes: '*, field_deg=, rays_per_deg=, range_m=, noise_m=, true_positions='
      attributes: [field_deg, group, noise_m, range_m, rays, rays_per_deg, true_positions]
      methods:
        in_physics: {takes: ''}
    Drive:
      takes: '*, sheep=, policy=, simulator=, time_limit_s=, seed=, flock=, lidar='
      attributes: [flock, group, lidar, policy, seed, sheep, simulator, time_limit_s]
      methods:
        with_seed: {takes: seed}
  herdtag.shepherd.webots.controllers:
    run_flock: {takes: 'supervisor, folder'}
  herdtag.sim:
    AccelerometerModel:
      takes: '*, delay_s=, wrong_fraction=, min_spell_s=, mean_spell_s='
      attributes: [delay_s, group, mean_spell_s, min_spell_s, wrong_fraction]
    Config:
      takes: '*, kind=, warning_m=, near_interval_s=, idle_interval_s=, max_speed_m_per_s=,
        closing_m=, retreat_m=, stall_s=, walk_speed_m_per_s=, graze_speed_m_per_s=, sure_closing_m_per_s=,
        graze_interval_s=, outside_interval_s=, doubt_s=, gps_error_m=, gps_memory_s=,
        gps_jitter_fraction=, a=, b=, c=, d=, source=, accelerometer=, max_accuracy_m=,
        breach_margin_m=, breach_fixes=, bursts_per_episode=, burst_gap_s=, cooldown_s=,
        bursts_per_hour=, bursts_per_day=, report_interval_s=, sham_fraction=, trial=,
        turn_retreat_m=, trial_log=, health_interval_s='
      attributes: [a, accelerometer, b, breach_fixes, breach_margin_m, burst_gap_s, bursts_per_day,
        bursts_per_episode, bursts_per_hour, c, closing_m, cooldown_s, d, doubt_s, gps_error_m,
        gps_jitter_fraction, gps_memory_s, graze_interval_s, graze_speed_m_per_s, group,
        health_interval_s, idle_interval_s, is_own, kind, max_accuracy_m, max_speed_m_per_s,
        near_interval_s, outside_interval_s, report_interval_s, retreat_m, sends_trial_log,
        sham_fraction, source, stall_s, sure_closing_m_per_s, trial, trial_log, turn_retreat_m,
        uses_accelerometer, walk_speed_m_per_s, warning_m]
      methods:
        as_record: {takes: dtype}
        field: {takes: name}
        preset: {takes: 'name, **kwargs'}
        search_space: {takes: ''}
    Fence:
      takes: outer, holes=, *, name=
      attributes: [area_m2, bounds_m, deepest_m, digest, geometry, name, polygon, vertices]
      methods:
        default: {takes: ''}
        distance_m: {takes: 'x_m, y_m'}
        from_polygon: {takes: 'polygon_m, *, name='}
        usable_fraction: {takes: warning_m}
    FenceController:
      takes: fence=, config=, *, controller=, seed=
      attributes: [escaped]
      methods:
        on_failed_fix:
          takes: time_s
          returns:
          - attributes: [cue, events, next_fix_s, next_report_s, rejected, uplink]
        on_fix: {takes: 'time_s, x_m, y_m, accuracy_m'}
        on_motion: {takes: 'time_s, motion'}
        set_fence: {takes: 'time_s, fence'}
        tick: {takes: time_s}
    GpsModel:
      takes: '*, sigma_m=, tail=, tau_s=, outlier_fraction=, outlier_sigma_m=, outlier_accuracy_m=,
        accuracy_mean_m=, accuracy_sigma_m=, accuracy_min_m=, accuracy_coupling=, failure_fraction=,
        hot_start_s=, wake_delay_s=, wake_sigma_m=, wake_tail='
      attributes: [accuracy_coupling, accuracy_mean_m, accuracy_min_m, accuracy_sigma_m,
        failure_fraction, group, hot_start_s, outlier_accuracy_m, outlier_fraction, outlier_sigma_m,
        sigma_m, tail, tau_s, wake_delay_s, wake_sigma_m, wake_tail]
      methods:
        spread: {takes: '*, slept='}
    Herd:
      takes: scenario, *, fence=, curve=, controller=, record=
      attributes: [breaches_by_day, controller, cows, curve, fence, heat, mates, next_tick_ms,
        now_ms, recorded, scenario]
      methods:
        advance: {takes: until_s}
        fence_of: {takes: animal}
        log_rows: {takes: ''}
        outside_ms: {takes: ''}
        p_by_bursts: {takes: ''}
        positions_m: {takes: ''}
        set_condition: {takes: 'animal, condition'}
        set_fence: {takes: 'fence, animal=, *, bring_back='}
        take_log: {takes: ''}
        walked_m: {takes: ''}
        watch: {takes: bits}
    HerdModel:
      takes: '*, graze_chance=, walk_chance=, graze_speed_m_per_s=, walk_speed_m_per_s=,
        graze_s=, walk_s=, rest_s=, heading_memory_s=, day_start_h=, day_end_h=, night_activity=,
        midday_activity=, retreat_speed_m_per_s=, retreat_s=, pull_x_m=, pull_y_m=, return_after_s=,
        clique_size=, spacing_m=, clique_spacing_m=, aloof_fraction=, synchrony=, follow_chance=,
        follow_radius_m=, condition_strength=, onset_h=, sensor_noise=, sensor_noise_c=,
        cow_spread=, cow_spread_c='
      attributes: [aloof_fraction, clique_size, clique_spacing_m, condition_strength,
        cow_spread, cow_spread_c, day_end_h, day_h, day_start_h, follow_chance, follow_radius_m,
        graze_chance, graze_s, graze_speed_m_per_s, group, heading_memory_s, midday_activity,
        night_activity, onset_h, pull_x_m, pull_y_m, rest_s, retreat_s, retreat_speed_m_per_s,
        return_after_s, sensor_noise, sensor_noise_c, spacing_m, synchrony, walk_chance,
        walk_s, walk_speed_m_per_s]
      methods:
        pull_point_m: {takes: fence}
        time_shares: {takes: ''}
    PowerModel:
      takes: '*, battery_mah=, shelf_life_days=, solar_mah_per_day=, gps_acquiring_ma=,
        gps_tracking_ma=, gps_backup_ua=, ephemeris_s=, ephemeris_interval_s=, transmit_ma=,
        receive_ma=, receive_s=, radio_sleep_ua=, sounder_ma=, burst_s=, accelerometer_ua=,
        classifier_ua=, processor_ua='
      attributes: [accelerometer_ua, battery_mah, burst_s, classifier_ua, ephemeris_interval_s,
        ephemeris_s, gps_acquiring_ma, gps_backup_ua, gps_tracking_ma, group, processor_ua,
        radio_sleep_ua, receive_ma, receive_s, shelf_life_days, solar_mah_per_day, sounder_ma,
        transmit_ma]
      methods:
        battery_days: {takes: usage}
        breakdown_mah: {takes: usage}
        daily_mah: {takes: usage}
        days_at: {takes: daily_mah}
    RadioModel:
      takes: '*, region=, spreading_factor=, bandwidth_khz=, payload_bytes=, fair_use_s='
      attributes: [bandwidth_khz, fair_use_s, group, payload_bytes, region, spreading_factor,
        uplink_s]
      methods:
        broken_rules: {takes: 'report_interval_s, airtime_s_per_day'}
    Response:
      takes: '*, label=, p_initial=, p_asymptote=, tau_bursts=, bursts_heard=, animal_sd=,
        stimulus=, undetermined=, draws=, draw='
      attributes: [animal_sd, bursts_heard, draw, draws, group, label, p_asymptote, p_initial,
        stimulus, tau_bursts, undetermined]
      methods:
        preset: {takes: name}
    Scenario:
      takes: '*, cows=, days=, pull=, seed=, fence=, controller=, gps=, accelerometer=,
        response=, herd=, power=, radio='
      attributes: [accelerometer, controller, cows, days, fence, gps, herd, power, pull,
        radio, response, seed]
      methods:
        with_seed: {takes: seed}
    SimResult:
      takes: herd
      attributes: [battery_days, by_cow, cow_days, cow_days_by_day, cows, days, energy_mah_per_day,
        events, fence, fixes, motions, outcomes, per_cow_day, scenario, totals, tracks,
        true_breaches_by_day, usage, warnings, worst_battery_days]
      methods:
        report: {takes: ''}
    Usage:
      takes: '*, gps_tracking_s=, gps_acquiring_s=, uplinks=, airtime_s=, bursts=, accelerometer_s='
      attributes: [accelerometer_s, airtime_s, bursts, gps_acquiring_s, gps_tracking_s,
        uplinks]
    Vitals:
      takes: herd
      methods:
        read:
          takes: animals=
          returns:
          - attributes: [activity_mg, period_min, rumination_min, temperature_c]
    advance: {takes: 'herd, until_s'}
    load_fence: {takes: 'path, name=, index=, *, crs=, columns='}
    run:
      takes: cows=, days=, response=, fence=, config=, gps=, pull=, seed=, *, herd=, accelerometer=,
        power=, radio=, controller=, record=
  herdtag.social:
    Analysis:
      takes: settings, graph, history, chance, spacing, is_simulated, warnings, notices
      attributes: [chance, graph, history, is_simulated, notices, settings, spacing, time,
        warnings]
      methods:
        save: {takes: out=}
        to_networkx: {takes: ''}
    Contacts:
      takes: radius_m, tolerance_s, simultaneous, close, time_groups, pairs, notices
      attributes: [close, notices, pairs, radius_m, simultaneous, time_groups, tolerance_s]
    Graph:
      takes: time_s, ids, positions_m, a, b, weight, backbone, strength, degree, clustering,
        community, community_size, stability
      attributes: [a, b, backbone, clustering, communities, community, community_size,
        degree, density, ids, is_observed, positions_m, stability, strength, time_s, weight]
      methods:
        animals: {takes: ''}
        ties: {takes: ''}
    GraphSettings:
      takes: '*, radius_m=, tick_s=, half_life_s='
      attributes: [decay, group, half_life_s, radius_m, tick_s]
      methods:
        tolerance_s: {takes: fix_interval_s}
    Tracker:
      takes: settings=, fix_interval_s=
      attributes: [ids, settings, wait_s]
      methods:
        add_fixes: {takes: 'animals, times_s, positions_m'}
        number: {takes: ids}
        step: {takes: 'time_s, positions_m'}
        ticks_until: {takes: now_s=}
    analyse:
      takes: source, radius_m=, tick_s=, half_life_s=, *, start=, end=, permutations=,
        seed=
    contacts:
      takes: source, radius_m=, tolerance_s=, *, fixed_bins=, start=, end=
    load_history: {takes: path}
  herdtag.social.health:
    FEATURES:
    LEVELS:
    SENSORS:
    Assessment:
      takes: graph, known_s, level, score, rows, model
      attributes: [graph, known_s, level, model, rows, score]
      methods:
        features: {takes: animal}
        reasons: {takes: animal}
        suspected: {takes: animal}
    HealthModel:
      takes: layers, thresholds, training=
      attributes: [digest, layers, thresholds, training]
      methods:
        load: {takes: path=}
        save: {takes: path}
        score: {takes: rows}
    Monitor:
      takes: settings=, fix_interval_s=, model=, ignoring=
      attributes: [model, tracker]
      methods:
        add_readings:
          takes: animals, times_s, *, rumination=, temperature_c=, activity_mg=
        rows_until:
          takes: now_s=
          returns:
          - attributes: [graph, is_hot, rows]
        ticks_until: {takes: now_s=}
  herdtag.tag.geometry:
    signed_distance_cm: {takes: 'fence, x_cm, y_cm'}
  herdtag.tag.interface:
    FIX:
    FAILED_FIX:
    MOTION:
    TIMER:
    NEW_FENCE:
    UNKNOWN:
    RESTING:
    GRAZING:
    WALKING:
    MOTIONS:
    INPUT:
    CONFIG:
    STANDARD_STATE:
    TRACK:
    PREDICTIVE_STATE:
    STATE:
    WAIT:
    SOUND:
    NOT_CLOSING:
    KEEP_SCHEDULE:
    Controller:
    CONTROLLER_TYPE:
    elapsed_ms: {takes: 'now_clock_ms, then_clock_ms'}
  herdtag.tag.wire:
    FENCE_PORT:
    FLAG_DELAYED:
    FLAG_FENCE_ACK:
    FLAG_SETTINGS_ODD:
    FLAG_STALE_FIX:
    HEALTH_PORT:
    REPORT_PORT:
    SETTINGS_PORT:
    TRIAL_PORT:
    VERSION:
    Assembler:
      takes: port
      attributes: [arriving, is_current, port, revision]
      methods:
        add: {takes: payload}
    Burst:
      takes: age_s, n, sham, turned, opens_episode
      attributes: [age_s, n, opens_episode, sham, turned]
    DecodeError:
    FenceMessage:
      takes: fence_id=, projection=, unit_cm=, rings=
      attributes: [corners, fence_id, port, projection, rings, unit_cm]
      methods:
        decode: {takes: body}
        downlinks: {takes: 'revision, region='}
        encode: {takes: ''}
        fence: {takes: ''}
    FittedFence:
      takes: message, paddock_corners, error_m, area_lost_m2, area_lost_fraction
      attributes: [area_lost_fraction, area_lost_m2, error_m, message, paddock_corners]
    Health:
      takes: '*, sequence, period_min, activity_mg=, rumination_min=, mean_temperature_c=,
        max_temperature_c='
      attributes: [activity_mg, max_temperature_c, mean_temperature_c, period_min, port,
        rumination_min, sequence]
      methods:
        decode: {takes: payload}
        encode: {takes: ''}
    Outbox:
      takes: silence_ratio=, *, trial_log=
      attributes: [cues, free_ms, health, report_due, silence_ratio, trial_log, turns]
      methods:
        next_uplink: {takes: 'status, now_ms, *, scoring='}
        note: {takes: 'done, now_ms'}
        sent: {takes: 'uplink, now_ms, airtime_ms'}
    Projection:
      takes: lat_e7=, lon_e7=, east_scale=, north_scale=
      attributes: [east_scale, lat_e7, lon_e7, north_scale]
      methods:
        about: {takes: 'lat, lon'}
        to_cm: {takes: 'lat, lon'}
        to_degrees: {takes: 'x_cm, y_cm'}
    Report:
      takes: '*, lat=, lon=, battery_percent=, state=, event=, flags=, fence_id=, cues=,
        turns='
      attributes: [battery_percent, cues, event, fence_id, flags, lat, lon, port, state,
        turns]
      methods:
        decode: {takes: payload}
        encode: {takes: ''}
    SettingsMessage:
      takes: changes
      attributes: [changes, port]
      methods:
        between: {takes: 'built_with, wanted'}
        decode: {takes: body}
        downlinks: {takes: 'revision, region='}
        encode: {takes: ''}
    TrialLog:
      takes: '*, sequence, bursts'
      attributes: [bursts, port, sequence]
      methods:
        decode: {takes: payload}
        encode: {takes: ''}
    decode_uplink: {takes: 'port, payload'}
    fit_to_tag: {takes: 'paddock_m, origin, fence_id=, *, max_corners=, max_error_m='}
    fragment: {takes: 'port, body, revision, region='}
  herdtag.tasks.health_simulation:
    simulate_reports:
      takes: overrides=
      returns:
      - attributes: [cases, fixes, readings]
  herdtag.tasks.shepherd_webots:
    run_dog: {takes: 'supervisor, folder'}
  herdtag.tasks.trial_planning:
    designs: {takes: 'dataset, width='}
  herdtag.trial.gps:
    calibrate_gps:
  herdtag.trial.herd:
    calibrate_herd:
