// Preloaded into a process of the soak: one expression of the product's source is replaced as the file is read.
const fs = require('node:fs');

const { file, from, to } = JSON.parse(process.env.PLANTED_BUG);
const { readFileSync } = fs;

fs.readFileSync = (path, ...options) => {
  const content = readFileSync(path, ...options);
  return path === file ? content.replace(from, () => to) : content;
};
