// SHAKE256 of FIPS 202. Browsers offer no hash at all to a page that an LMS serves without HTTPS.

function keccak(lanes) {
  const rotated = (lane, by) => BigInt.asUintN(64, (lane << BigInt(by)) | (lane >> BigInt(64 - by)));
  const five = [0, 1, 2, 3, 4];
  let register = 1;
  for (let round = 0; round < 24; round++) {
    const parity = five.map((x) => five.reduce((sum, y) => sum ^ lanes[x + 5 * y], 0n));
    for (let at = 0; at < 25; at++) lanes[at] ^= parity[(at + 4) % 5] ^ rotated(parity[(at + 1) % 5], 1);
    const moved = [lanes[0]];
    for (let turn = 0, x = 1, y = 0; turn < 24; turn++) {
      const lane = rotated(lanes[x + 5 * y], (((turn + 1) * (turn + 2)) / 2) % 64);
      [x, y] = [y, (2 * x + 3 * y) % 5];
      moved[x + 5 * y] = lane;
    }
    for (let at = 0; at < 25; at++) {
      const row = at - (at % 5);
      lanes[at] = moved[at] ^ (~moved[row + ((at + 1) % 5)] & moved[row + ((at + 2) % 5)]);
    }
    for (let bit = 0; bit < 7; bit++) {
      if (register & 1) lanes[0] ^= 1n << BigInt(2 ** bit - 1);
      register = (register << 1) ^ (register & 0x80 ? 0x171 : 0);
    }
  }
}

function shake256(bytes, length) {
  const rate = 136;
  const lanes = Array(25).fill(0n);
  const padded = new Uint8Array((Math.floor(bytes.length / rate) + 1) * rate);
  padded.set([...bytes, 0x1f]);
  padded[padded.length - 1] |= 0x80;
  padded.forEach((byte, at) => {
    lanes[(at % rate) >> 3] ^= BigInt(byte) << BigInt(8 * (at % 8));
    if (at % rate === rate - 1) keccak(lanes);
  });
  return Uint8Array.from({ length }, (_, at) => {
    if (at && at % rate === 0) keccak(lanes);
    return Number((lanes[(at % rate) >> 3] >> BigInt(8 * (at % 8))) & 0xffn);
  });
}
