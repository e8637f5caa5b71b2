/**
 * Keeps settings for another Temporal, such as Temporal Cloud's API key, away from the local one. That covers profiles
 * too, because the config file is read only if a variable asks for it.
 */
export function forgetOtherTemporal(): void {
  for (const name of Object.keys(process.env)) {
    if (name.startsWith('TEMPORAL_')) delete process.env[name];
  }
}
