// Import it first. Whichever undici loads first makes the dispatcher that `fetch` uses, and it should be Node's own.
void new Headers();
