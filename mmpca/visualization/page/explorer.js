/* global byId, clamp, create, drawScene, fitView, inflate, loadScene, swatch, Viewer */
// Reading and editing the coefficients behind a prediction. explorer.py writes the data.

// A patch must be this large on the screen for the grid to be drawn.
const LEAST_GRID_CELL = 20;
const ROWS_AT_ONCE = 16;
const [ADDS, NEUTRAL, REMOVES] = [[178, 24, 43], [247, 247, 247], [33, 102, 172]];

// The patches of a window of the network's output. Rows and columns count from the image's corner.
class Patches {
  static async load(data) {
    const [offset, components, steps] = await Promise.all(
      [data.offset, data.components, data.coefficients].map(inflate),
    );
    const predicted = Float32Array.from(new Int16Array(steps), (count) => count * data.unit);
    return Object.assign(new Patches(), data, {
      offset: new Float32Array(offset),
      components: new Float32Array(components),
      predicted,
      edited: predicted.slice(),
      kept: data.count,
      area: data.side * data.side,
    });
  }

  holds(row, column) {
    const {top, left, rows, columns} = this;
    return row >= top && row < top + rows && column >= left && column < left + columns;
  }

  // Where a shape's coefficients start.
  start(row, column, shape) {
    return (((row - this.top) * this.columns + column - this.left) * this.shapes + shape) * this.count;
  }

  // A grid basis has components of its own for each patch.
  basisOf(row, column) {
    return this.shared ? 0 : row * this.columns + column;
  }

  component(row, column, index) {
    const start = (this.basisOf(row, column) * this.count + index) * this.area;
    return this.components.subarray(start, start + this.area);
  }

  logits(row, column, shape, coefficients = this.edited, kept = this.kept) {
    const {area, components} = this;
    const basis = this.basisOf(row, column), start = this.start(row, column, shape);
    const patch = this.offset.slice(basis * area, (basis + 1) * area);
    for (let index = 0, at = basis * this.count * area; index < kept; index++)
      for (let i = 0; i < area; i++) patch[i] += coefficients[start + index] * components[at++];
    return patch;
  }

  // For each class, its probability at each of the patch's pixels. One shape is the foreground.
  probabilities(row, column) {
    const logits = Array.from({length: this.shapes}, (_, shape) => this.logits(row, column, shape));
    if (this.shapes === 1) logits.unshift(new Float32Array(this.area));
    const total = (own, i) => logits.reduce((sum, other) => sum + Math.exp(other[i] - own), 0);
    return logits.map((plane) => plane.map((own, i) => 1 / total(own, i)));
  }

  // For places along an axis of the image, the two nearest decoded pixels and the second's weight.
  taps(places, axis) {
    const [first, count] = axis ? [this.left, this.columns] : [this.top, this.rows];
    const last = Math.min((first + count) * this.side, this.size[axis]) - 1;
    return places.map((place) => {
      const at = clamp(place * this.scale[axis] - 0.5, first * this.side, last), low = Math.floor(at);
      return [low, Math.min(low + 1, last), at - low];
    });
  }

  // The classes at the image's points `ys` × `xs`, from logits that are resized bilinearly.
  labels(ys, xs, coefficients, kept) {
    const {side} = this, down = this.taps(ys, 0), across = this.taps(xs, 1);
    const span = (taps) => [Math.floor(taps[0][0] / side), Math.floor(taps.at(-1)[1] / side) + 1];
    const [top, bottom] = span(down), [left, right] = span(across), width = (right - left) * side;
    const plane = new Float32Array((bottom - top) * side * width);
    const labels = new Uint8Array(ys.length * xs.length);
    const best = new Float32Array(labels.length).fill(this.shapes === 1 ? 0 : -Infinity);
    for (let shape = 0; shape < this.shapes; shape++) {
      for (let row = top; row < bottom; row++) {
        for (let column = left; column < right; column++) {
          const patch = this.logits(row, column, shape, coefficients, kept);
          const corner = (row - top) * side * width + (column - left) * side;
          for (let i = 0; i < patch.length; i++)
            plane[corner + Math.floor(i / side) * width + i % side] = patch[i];
        }
      }
      const origin = top * side * width + left * side;
      const along = (y, tap) => (
        (1 - tap[2]) * plane[y * width + tap[0] - origin] + tap[2] * plane[y * width + tap[1] - origin]
      );
      let at = 0;
      for (const [above, below, weight] of down) {
        for (const tap of across) {
          const logit = (1 - weight) * along(above, tap) + weight * along(below, tap);
          if (logit > best[at]) {
            best[at] = logit;
            labels[at] = this.shapes === 1 ? 1 : shape;
          }
          at++;
        }
      }
    }
    return labels;
  }

  // In the image's pixels.
  box(row, column, rows = 1, columns = 1) {
    const [height, width] = this.scale.map((scale) => this.side / scale);
    return {left: column * width, top: row * height, width: columns * width, height: rows * height};
  }
}

function paintValues(canvas, values, side, colourOf) {
  const pixels = new ImageData(side, side);
  values.forEach((value, i) => pixels.data.set([...colourOf(value), 255], 4 * i));
  Object.assign(canvas, {width: side, height: side}).getContext('2d').putImageData(pixels, 0, 0);
  return canvas;
}

// From −1 to 1.
function diverging(value) {
  const full = value > 0 ? ADDS : REMOVES;
  return NEUTRAL.map((channel, i) => channel + Math.abs(value) * (full[i] - channel));
}

// Drawn outside the box, so that it hides none of it however small that is.
function mark(canvas, view, {left, top, width, height}) {
  const context = canvas.getContext('2d'), {zoom} = view;
  const [x, y] = [(left - view.x) * zoom, (top - view.y) * zoom];
  const gap = width * zoom < LEAST_GRID_CELL ? 8 : 2;
  for (const [strokeStyle, lineWidth] of [['#000', 4], ['#fff', 2]]) {
    Object.assign(context, {strokeStyle, lineWidth});
    context.strokeRect(x - gap, y - gap, width * zoom + 2 * gap, height * zoom + 2 * gap);
  }
}

function pngChunk(name, bytes) {
  const chunk = new Uint8Array(bytes.length + 12), numbers = new DataView(chunk.buffer);
  numbers.setUint32(0, bytes.length);
  chunk.set(new TextEncoder().encode(name), 4);
  chunk.set(bytes, 8);
  let crc = ~0;
  for (const byte of chunk.subarray(4, -4)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ (crc & 1) * 0xedb88320;
  }
  numbers.setUint32(chunk.length - 4, ~crc);
  return chunk;
}

// As `mmpca predict` writes it: grey 0 and 255, or a palette image. A canvas could save only RGBA.
async function maskFile({values, width, height}, palette) {
  const isGrey = palette.length === 2, rows = new Uint8Array((width + 1) * height);
  values.forEach((value, i) => { rows[i + Math.floor(i / width) + 1] = isGrey ? 255 * value : value; });
  const stream = new Blob([rows]).stream().pipeThrough(new CompressionStream('deflate'));
  const header = new Uint8Array(13), numbers = new DataView(header.buffer);
  numbers.setUint32(0, width);
  numbers.setUint32(4, height);
  header.set([8, isGrey ? 0 : 3], 8);
  return new Blob([
    Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10),
    pngChunk('IHDR', header),
    ...isGrey ? [] : [pngChunk('PLTE', palette.flat())],
    pngChunk('IDAT', new Uint8Array(await new Response(stream).arrayBuffer())),
    pngChunk('IEND', []),
  ], {type: 'image/png'});
}

class Explorer extends Viewer {
  constructor(data, scene, patches) {
    super();
    const index = (wanted) => scene.layers.findIndex(({name}) => name === wanted);
    Object.assign(this, {
      data,
      patches,
      prediction: index('Prediction'),
      annotation: index('Annotation'),
      errors: index('Errors'),
      // Each edit is the coefficients from `start` on, as they were before it.
      edits: [],
      savedEdit: undefined,
    });
    for (const part of scene.parts) part.predicted = part.planes[this.prediction].values.slice();
    this.show(scene, 'Prediction');
    this.pick(...data.point);
    Object.assign(byId('keep'), {max: patches.count, value: patches.count});
    byId('keep').oninput = () => this.showKept();
    byId('keep').onchange = () => this.keep(byId('keep').valueAsNumber);
    byId('grid').onchange = () => this.redraw();
    byId('undo').onclick = () => this.undo();
    byId('reset-patch').onclick = () => this.reset(
      patches.start(this.row, this.column, 0), patches.shapes * patches.count,
    );
    byId('reset').onclick = () => {
      byId('keep').value = patches.kept = patches.count;
      this.reset(0, patches.edited.length);
    };
    byId('save').onclick = () => this.save();
    addEventListener('keydown', (event) => {
      if (event.key === 'z' && (event.ctrlKey || event.metaKey)) this.undo();
    });
    addEventListener('beforeunload', (event) => {
      if (this.edits.at(-1) !== this.savedEdit) event.preventDefault();
    });
    this.showKept();
  }

  pick(x, y) {
    const label = this.valueAt(this.prediction, x, y), {patches} = this;
    if (!(label in this.data.classes)) return;  // outside the image, or where it has no data
    const {width, height} = patches.box(0, 0);
    Object.assign(this, {row: Math.floor(y / height), column: Math.floor(x / width), picked: [x, y]});
    // With two classes, only the foreground has coefficients.
    this.label = patches.shapes === 1 ? 1 : label;
    byId('patch').hidden = !patches.holds(this.row, this.column);
    byId('elsewhere').hidden = !byId('patch').hidden;
    byId('elsewhere').querySelector('code').textContent =
      `${this.data.command} --at ${Math.floor(x)} ${Math.floor(y)}`;
    this.readOut(x, y);
    this.showPatch();
  }

  step(right, down) {
    const {left, top, width, height} = this.patches.box(this.row + down, this.column + right);
    const {view, canvas} = this, [whole] = this.scene.parts;
    if (left >= whole.width || top >= whole.height) return;
    const x = Math.min(left + width / 2, whole.width - 0.5);
    const y = Math.min(top + height / 2, whole.height - 0.5);
    this.pick(x, y);
    const overshoot = (place, length) => clamp(place, length / 8, length * 7 / 8) - place;
    this.pan(
      overshoot((x - view.x) * view.zoom, canvas.width), overshoot((y - view.y) * view.zoom, canvas.height),
    );
  }

  get shape() {
    return this.patches.shapes === 1 ? 0 : this.label;
  }

  draw() {
    super.draw();
    if (this.row === undefined) return;
    if (byId('grid').checked) this.drawGrid();
    const {patches, row, column} = this, box = patches.box(row, column), closeUp = byId('close-up');
    mark(this.canvas, this.view, box);
    const view = fitView(closeUp, patches.box(row - 1, column - 1, 3, 3));
    drawScene(closeUp, this.scene, view, this.prediction, byId('opacity').valueAsNumber);
    mark(closeUp, view, box);
  }

  drawGrid() {
    const {canvas, view} = this, cell = this.patches.box(0, 0), context = canvas.getContext('2d');
    if (cell.width * view.zoom < LEAST_GRID_CELL * canvas.width / canvas.clientWidth) return;
    const [whole] = this.scene.parts, [left, top] = [-view.x * view.zoom, -view.y * view.zoom];
    context.fillStyle = '#ffffff38';
    for (let x = cell.width; x < whole.width; x += cell.width)
      context.fillRect(Math.round(left + x * view.zoom), top, 1, whole.height * view.zoom);
    for (let y = cell.height; y < whole.height; y += cell.height)
      context.fillRect(left, Math.round(top + y * view.zoom), whole.width * view.zoom, 1);
  }

  showKept() {
    byId('kept').textContent = `${byId('keep').value} of ${this.patches.count}`;
  }

  showPatch() {
    this.redraw();
    this.showKept();
    if (byId('patch').hidden) return;
    const {patches, data} = this, means = this.showProbabilities();
    const labels = [...means.keys()].sort((a, b) => means[b] - means[a]);
    byId('scores').replaceChildren(...labels.map((label) => {
      const onchange = () => {
        this.label = label;
        this.showCoefficients();
        this.showProbabilities();
      };
      const choice = create('input', {type: 'radio', name: 'class', checked: label === this.label, onchange});
      if (patches.shapes === 1) choice.style.visibility = 'hidden';
      const name = create('span', {}, swatch(data.palette[label]), data.classes[label]);
      const row = create('label', {}, choice, name, create('meter'), create('output'));
      row.dataset.label = label;
      return row;
    }));
    this.showProbabilities();
    this.showCoefficients();
  }

  // Returns each class's mean over the patch.
  showProbabilities() {
    const {patches} = this, planes = patches.probabilities(this.row, this.column);
    const means = planes.map((plane) => plane.reduce((sum, value) => sum + value) / plane.length);
    paintValues(byId('probability'), planes[this.label], patches.side, diverging);
    const {classes} = this.data, likeliest = classes[means.indexOf(Math.max(...means))];
    byId('place').textContent = `Row ${this.row + 1}, column ${this.column + 1}: most likely ${likeliest}`;
    byId('probability-class').textContent = byId('shape-class').textContent = classes[this.label];
    this.readOut(...this.picked);
    for (const row of byId('scores').children) {
      const mean = means[row.dataset.label];
      row.querySelector('meter').value = mean;
      row.querySelector('output').textContent = `${(100 * mean).toFixed(1)}%`;
    }
    return means;
  }

  showCoefficients() {
    const rows = Array.from({length: this.patches.count}, (_, index) => this.coefficientRow(index));
    byId('coefficients').replaceChildren(...rows);
  }

  coefficientRow(index) {
    const {patches, row, column} = this, {edited, predicted, side} = patches;
    const at = patches.start(row, column, this.shape) + index;
    // No 0/1 patch has a coefficient beyond its side, but a network overshoots.
    const limit = Math.ceil(Math.max(2 * side, 1.5 * Math.abs(predicted[at])));
    const slider = create('input', {type: 'range', min: -limit, max: limit, step: 'any'});
    Object.assign(slider, {value: edited[at], disabled: index >= patches.kept});
    const component = patches.component(row, column, index), shown = create('output');
    const peak = component.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-12);
    const picture = paintValues(create('canvas'), component, side, (value) => diverging(value / peak));
    const showValue = () => {
      shown.textContent = edited[at].toFixed(2);
      shown.classList.toggle('edited', edited[at] !== predicted[at]);
    };
    let isDragged = false;
    slider.oninput = () => {
      if (!isDragged) this.remember(at, 1);
      isDragged = true;
      edited[at] = slider.valueAsNumber;
      showValue();
      this.relabel(row, column, 1, 1);
      this.showProbabilities();
    };
    slider.onchange = () => { isDragged = false; };
    showValue();
    return create('label', {}, String(index + 1), picture, slider, shown);
  }

  remember(start, count) {
    this.edits.push({start, values: this.patches.edited.slice(start, start + count)});
    byId('undo').disabled = false;
  }

  undo() {
    const edit = this.edits.pop();
    byId('undo').disabled = !this.edits.length;
    if (edit) this.replace(edit.start, edit.values);
  }

  reset(start, count) {
    this.remember(start, count);
    this.replace(start, this.patches.predicted.subarray(start, start + count));
  }

  keep(count) {
    this.patches.kept = count;
    this.replace(0, this.patches.edited);
  }

  // The values are those of one patch, or of all.
  replace(start, values) {
    const {edited, top, left, rows, columns, shapes, count} = this.patches;
    const patch = Math.floor(start / (shapes * count));
    edited.set(values, start);
    if (values.length < edited.length) {
      this.relabel(top + Math.floor(patch / columns), left + patch % columns, 1, 1);
    } else {
      for (let row = 0; row < rows; row += ROWS_AT_ONCE)
        this.relabel(top + row, left, Math.min(ROWS_AT_ONCE, rows - row), columns);
    }
    this.showPatch();
  }

  // A pixel keeps Python's label unless the edits change it, so no rounding here alters the mask.
  relabel(row, column, rows, columns) {
    const {patches} = this, box = patches.box(row, column, rows, columns);
    for (const part of this.scene.parts) {
      const plane = part.planes[this.prediction], {step} = plane;
      // Resizing spreads a patch by half a decoded pixel.
      const indices = (start, length, scale, count) => {
        const first = Math.max(0, Math.round((start - 0.5 / scale) / step));
        const end = Math.min(count, Math.round((start + length + 0.5 / scale) / step));
        return Array.from({length: end - first}, (_, i) => first + i);
      };
      const down = indices(box.top - part.top, box.height, patches.scale[0], plane.height);
      const across = indices(box.left - part.left, box.width, patches.scale[1], plane.width);
      if (!down.length || !across.length) continue;
      const ys = down.map((y) => part.top + (y + 0.5) * step);
      const xs = across.map((x) => part.left + (x + 0.5) * step);
      const before = patches.labels(ys, xs, patches.predicted, patches.count);
      const after = patches.labels(ys, xs, patches.edited, patches.kept);
      const truth = part.planes[this.annotation], errors = part.planes[this.errors];
      after.forEach((label, i) => {
        const at = down[Math.floor(i / across.length)] * plane.width + across[i % across.length];
        const isKept = label === before[i] || !(part.predicted[at] in this.data.classes);
        plane.values[at] = isKept ? part.predicted[at] : label;
        if (truth) errors.values[at] = this.data.errorKinds[truth.values[at]][plane.values[at]] ?? 0;
      });
      for (const each of [plane, errors]) each?.changed(down[0], down.at(-1) + 1);
    }
    this.redraw();
  }

  // Of an image too large for the page, only the detail has every pixel.
  async save() {
    const part = this.scene.parts.find(({planes}) => planes[this.prediction].step === 1);
    const place = part === this.scene.parts[0] ? '' : `_from_${part.left}_${part.top}`;
    const file = await maskFile(part.planes[this.prediction], this.data.palette);
    create('a', {href: URL.createObjectURL(file), download: `${this.data.stem}${place}_mask.png`}).click();
    this.savedEdit = this.edits.at(-1);
  }
}

async function explore(data) {
  return new Explorer(data, ...await Promise.all([loadScene(data.scene), Patches.load(data.patches)]));
}

explore(JSON.parse(byId('data').textContent));
