// Preloaded, it makes a machine that has neither PostgreSQL nor an installer, while the file HIDE_WHILE is there.
const fs = require('node:fs');

const { existsSync } = fs;
const HIDDEN = /\/bin\/(postgres|micromamba|brew|apt-get)$/;
fs.existsSync = (path) => !(HIDDEN.test(path) && existsSync(process.env.HIDE_WHILE)) && existsSync(path);
