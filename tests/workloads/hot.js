// Spends its time in one compiled function.
function hotLoop(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

function outer() {
  let total = 0;
  for (let i = 0; i < 600; i++) total += hotLoop(1000000);
  return total;
}

console.log(outer());
