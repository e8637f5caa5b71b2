// The build puts the package's own code in this file's place (scripts/bundle-envconfig.js). What it returns is plain
// data, so no class of its copy of the SDK ever meets ours.
export { loadClientConfigProfile, toClientOptions, type ClientConfigProfile } from '@temporalio/envconfig';
