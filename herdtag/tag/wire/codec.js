// herdtag payload codec, protocol version 1.1, for The Things Stack and ChirpStack. ES5.1.

var STATES = ["no_fence", "unplaced", "inside", "warning", "escaped"];
var EVENTS = ["routine", "breach", "returned", "cue_ignored"];
var OUTCOMES = [null, false, true];
var OLDEST_AGE_S = 131071;

// Returns a function that takes the next field. Negative bits mean two's complement.
function fieldsOf(bytes) {
  var position = 0;
  return function (bits) {
    var width = Math.abs(bits);
    var value = 0;
    for (var end = position + width; position < end; position++) {
      value = value * 2 + ((bytes[position >> 3] >> (7 - (position & 7))) & 1);
    }
    return bits < 0 && value >= Math.pow(2, width - 1) ? value - Math.pow(2, width) : value;
  };
}

function unless(unknown, value, divisor) {
  return value === unknown ? null : value / divisor;
}

function decodeReport(take) {
  var lat = take(-24);
  var lon = take(-24);
  var battery = take(7);
  var state = take(3);
  var event = take(2);
  var flags = take(4);
  var hasFix = lat !== -8388608;
  if (state >= STATES.length || (battery > 100 && battery < 127) || (lon !== 0 && !hasFix)) {
    return null;
  }
  var data = {
    kind: "report",
    battery_percent: unless(127, battery, 1),
    state: STATES[state],
    event: EVENTS[event],
    fence_ack: (flags & 1) !== 0,
    settings_odd: (flags & 2) !== 0,
    stale_fix: (flags & 4) !== 0,
    delayed: event !== 0 && (flags & 8) !== 0,
    fence_id: take(8),
    cues: take(8),
    turns: take(8)
  };
  if (event === 0) {  // only a routine report says, in the bit that it has no other use for
    data.storage_fault = (flags & 8) !== 0;
  }
  if (hasFix) {  // consoles put any "latitude" on their map, so no fix has none
    data.latitude = (90 * lat) / 8388607;
    data.longitude = (180 * lon) / 8388608;
  }
  return data;
}

function decodeTrialLog(take, warnings) {
  var data = { kind: "trial_log", sequence: take(8), bursts: [] };
  var n = take(20);
  var age = take(17);
  if (age === OLDEST_AGE_S) {
    warnings.push("These bursts waited over 36 hours, and are older than they say.");
  }
  for (var place = 0; place < 4; place++) {
    var after = place > 0 ? take(9) : 0;
    var outcome = take(2);
    var sham = take(1) === 1;
    var opens = take(1) === 1;
    age -= after;
    if (outcome > 0 && age >= 0 && data.bursts.length === place) {
      data.bursts.push({
        age_s: age, n: n, sham: sham, turned: OUTCOMES[outcome - 1], opens_episode: opens
      });
      n += sham ? 0 : 1;
    } else if (place === 0 || after > 0 || outcome > 0 || sham || opens) {
      return null;
    }
  }
  return data;
}

function decodeHealth(take) {
  return {
    kind: "health",
    sequence: take(8),
    period_min: take(16),
    activity_mg: unless(65535, take(16), 1),
    rumination_min: unless(65535, take(16), 1),
    mean_temperature_c: unless(-32768, take(-16), 100),
    max_temperature_c: unless(-32768, take(-16), 100)
  };
}

function refusal(reason) {
  return { warnings: [], errors: [reason] };
}

function decodeUplink(input) {
  var decode = { 11: decodeReport, 12: decodeTrialLog, 13: decodeHealth }[input.fPort];
  var bytes = input.bytes || [];
  var warnings = [];
  if (!decode) {
    return refusal("Port " + input.fPort + " carries no uplink of protocol version 1.");
  }
  if (bytes.length !== 11) {
    return refusal("An uplink has 11 bytes, and this has " + bytes.length + ".");
  }
  var data = decode(fieldsOf(bytes), warnings);
  if (!data) {
    return refusal("The payload holds a value that no uplink can.");
  }
  return { data: data, warnings: warnings, errors: [] };
}

// A fragment means little alone, so this shows only where it belongs.
function decodeDownlink(input) {
  var kind = { 15: "fence", 16: "settings" }[input.fPort];
  var bytes = input.bytes || [];
  if (!kind || bytes.length < 7 || bytes.length % 2 === 0) {
    return refusal("This is no fragment of protocol version 1.");
  }
  var take = fieldsOf(bytes);
  var data = { kind: kind, revision: take(32), offset: 2 * take(8), length: bytes.length - 5 };
  return { data: data, warnings: [], errors: [] };
}
