// One frame's label: its edits, their undo, and saving each one in turn.

import { api } from "./api.js";

export class Editor {
  #history = [];
  #revision;
  #saving = Promise.resolve(true);

  constructor(place, label, mode, { onChange, onSaved, onFailed }) {
    Object.assign(this, { place, mode, onChange, onSaved, onFailed });
    this.label = label;
    this.#revision = label.revision;
  }

  get marks() {
    return this.label.marks;
  }

  get fish() {
    return this.marks.filter((mark) => mark.kind !== "noise");
  }

  get accepted() {
    return this.label.accepted && (this.mode !== "audit" || this.label.queues.includes("audit"));
  }

  // Resolves to whether everything so far has reached the disk.
  get settled() {
    return this.#saving;
  }

  edit(marks) {
    const queues = this.mode === "audit" ? this.#inQueue("audit-draft") : this.label.queues;
    return this.#change({ ...this.label, marks, queues });
  }

  accept(marks = this.marks) {
    return this.#change({ ...this.label, marks, accepted: true, queues: this.#inQueue(this.mode) });
  }

  undo() {
    if (this.#history.length) this.#save(this.#history.pop());
  }

  #inQueue(name) {
    return [...new Set([...this.label.queues, name])];
  }

  #change(label) {
    this.#history.push(this.label);
    return this.#save(label);
  }

  #save(label) {
    this.label = label;
    this.onChange();
    const { track, sample } = this.place;
    const saving = this.#saving.then(async () => {
      try {
        const saved = await api(`label/${track}/${sample}`, "PUT", { ...label, revision: this.#revision });
        this.#revision = saved.revision;
        if (saving === this.#saving) this.onSaved();
        return true;
      } catch (error) {
        this.onFailed(error);
        return false;
      }
    });
    return (this.#saving = saving);
  }
}
