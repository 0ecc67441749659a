// Show an item for a counted number of frames, and measure how long that was.

const FIXATION_MS = 600;
const MIN_FRAMES = 5;

export const rounded = (value) => Math.max(0, Math.round(100 * value) / 100);
const nextFrame = () => new Promise(requestAnimationFrame);

/** Wait while the cross shows, and resolve to the screen's time for a frame. */
async function fixate() {
  let times = [await nextFrame()];
  // A hidden tab paints no frames. The wait starts afresh when it is back.
  const restart = () => (times = []);
  document.addEventListener("visibilitychange", restart);
  while (times.length <= MIN_FRAMES || times.at(-1) - times[0] < FIXATION_MS || document.hidden) {
    const time = await nextFrame();
    times.push(time);
  }
  document.removeEventListener("visibilitychange", restart);
  const gaps = times.slice(1).map((time, place) => time - times[place]);
  // Clocks are coarse and frames get dropped, so this is the mean of the gaps near the median.
  const median = [...gaps].sort((a, b) => a - b)[gaps.length >> 1];
  const usual = gaps.filter((gap) => Math.abs(gap - median) <= median / 4);
  return usual.reduce((sum, gap) => sum + gap) / usual.length;
}

/** Wait while the page shows a cross, then call `show`, and after `milliseconds` call `hide`. */
export async function expose(milliseconds, show, hide) {
  const frameMs = await fixate();
  const due = Math.max(1, Math.round(milliseconds / frameMs));
  return new Promise((resolve) => {
    let frames = 0;
    let start = null;
    let request;
    const interrupt = () => end(performance.now(), true);

    function end(time, wasHidden) {
      hide();
      cancelAnimationFrame(request);
      document.removeEventListener("visibilitychange", interrupt);
      resolve({ ms: rounded(time - start), frames, frame_ms: rounded(frameMs), was_hidden: wasHidden });
    }

    function frame(time) {
      if (start === null) {
        start = time;
        show();
        document.addEventListener("visibilitychange", interrupt);
      } else if (Math.round((time - start) / frameMs) >= due) {
        // The screen's frames are counted, not the callbacks, so a dropped one adds no time.
        return end(time, false);
      }
      frames++;
      request = requestAnimationFrame(frame);
    }

    request = requestAnimationFrame(frame);
  });
}
