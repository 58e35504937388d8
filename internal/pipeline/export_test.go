package pipeline

// Remembered returns how many notes and pieces of finished work the instance holds.
func (p *Pipeline) Remembered() int {
	p.memory.mu.Lock()
	defer p.memory.mu.Unlock()
	return p.memory.notes.Len() + p.memory.work.Len()
}
