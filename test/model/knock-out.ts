import type { Edit } from './rules';

/** A safety rule, the edit that takes it out of the source, and what the search must then find. */
export interface KnockOutOf<Scenario, Property, Bounds> {
  rule: string;
  edit: Edit;
  scenario: Scenario;
  breaks: Property;
  /** Where the shortest counter-example needs more room than the scenario's quick bounds give. */
  bounds?: Partial<Bounds>;
}

/** Makes one model's knock-outs. A file that names no folder is in `folder`. */
export function knockOutIn<Scenario, Property, Bounds>(folder: string) {
  return (
    rule: string,
    [file, from, to]: [string, string, string],
    scenario: Scenario,
    breaks: Property,
    bounds?: Partial<Bounds>,
  ): KnockOutOf<Scenario, Property, Bounds> => ({
    rule,
    edit: { file: file.includes('/') ? file : `${folder}/${file}`, from, to },
    scenario,
    breaks,
    bounds,
  });
}
