export const lateResults = ``;
