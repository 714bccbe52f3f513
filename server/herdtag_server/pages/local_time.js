// Times in the viewer's own zone, which only the browser knows.

const DAY_AND_TIME = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
const FORMATS = {
  brief: new Intl.DateTimeFormat("en-GB", DAY_AND_TIME),
  withYear: new Intl.DateTimeFormat("en-GB", { ...DAY_AND_TIME, year: "numeric" }),
  full: new Intl.DateTimeFormat("en-GB", { ...DAY_AND_TIME, year: "numeric", timeZoneName: "short" }),
};

export function formatTime(timeMs) {
  const isThisYear = new Date(timeMs).getFullYear() === new Date().getFullYear();
  return (isThisYear ? FORMATS.brief : FORMATS.withYear).format(timeMs);
}

export function formatClock(timeMs) {
  return FORMATS.full.format(timeMs);
}
