export const search = ``;
