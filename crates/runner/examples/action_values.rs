//! A saved policy used from Rust: reads an observation a line, as a JSON list, and prints its action values.
//!
//! `echo '[0, 0, 0.1, 0]' | cargo run -p runner --example action_values -- policy.safetensors`

use qsweep::Policy;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a policy file")?;
    let mut agent = Policy::from_safetensors(&std::fs::read(path)?)?.into_agent()?;
    for line in std::io::stdin().lines() {
        let observation: Vec<f32> = serde_json::from_str(&line?)?;
        println!("{:?}", agent.values(&observation));
    }
    Ok(())
}
