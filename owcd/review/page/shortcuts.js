// The digit keys. One that has stood for a class in this tab never stands for another.

const DIGITS = [..."123456789"];

// A digit with which some class's name begins is for typing that name.
const beginsAName = (digit) => namedPiles().some((pile) => pile.key.startsWith(digit));

// Returns the class of each digit that has one. The largest classes get theirs first.
function shortcuts() {
  const names = namedPiles().map((pile) => pile.key);
  const { digits } = memory; // for each, the names that its class has had
  const usable = DIGITS.filter((digit) => !beginsAName(digit));
  for (const name of names) {
    const free = usable.find((digit) => !digits[digit]);
    if (free && !usable.some((digit) => digits[digit]?.includes(name))) remember({ digits: Object.assign(digits, { [free]: [name] }) });
  }
  const owners = usable.map((digit) => digits[digit]?.findLast((name) => names.includes(name)));
  // A class has two digits if its first was for typing for a while.
  return new Map(owners.flatMap((name, at) => (name && owners.indexOf(name) === at ? [[usable[at], name]] : [])));
}

// Lets a class keep its digit under a name that is new.
function passShortcut(before, after) {
  const known = Object.values(memory.digits);
  if (!known.flat().includes(after)) known.filter((names) => names.includes(before)).forEach((names) => names.push(after));
  remember({});
}

// On a French keyboard the digits need Shift, so their place counts too.
function digitOf(event) {
  return /^\d$/.test(event.key) ? event.key : (!event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1]) || null;
}
