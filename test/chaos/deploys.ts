import type { Version } from './actions';
import type { ChildSettings } from './child';
import type { Stage } from './stage';

/** Replaces the processes one by one with those of the other version, while the storm goes on. */
export class Deploys {
  /** How many have been rolled out to the last process. */
  finished = 0;
  private version: Version = 1;
  private rolling: Promise<void> = Promise.resolve();

  constructor(private readonly stage: Stage) {}

  /** It begins once the one before has ended. */
  begin() {
    this.version = this.version === 1 ? 2 : 1;
    const { version } = this;
    this.rolling = this.rolling.then(async () => {
      for (const place of this.stage.replaceable) await this.replace(place, version);
      this.finished++;
    });
    // It rejects only when the run is over.
    this.rolling.catch(() => {});
  }

  /** What one version has frozen may wait for that version. The steady processes have the first, so this ends on the second. */
  async end() {
    if (this.version === 1) this.begin();
    await this.rolling;
  }

  private async replace(place: ChildSettings, version: Version) {
    const { stage } = this;
    place.version = version;
    await stage.until(() => {
      const child = stage.fleet.awake(place.role).find(({ settings }) => settings === place);
      if (child && child.version !== version) child.retire();
      return child?.version === version;
    });
  }
}
