package dev.outbox

import android.app.Activity
import android.os.Bundle

/** Takes a tap on the notification, and opens the app. From Android 12 only an activity may do both. */
class OutboxTapActivity : Activity() {
    override fun onCreate(state: Bundle?) {
        super.onCreate(state)
        App.post { Native.notificationTapped() }
        // With no package it equals the launcher's intent, so an open task comes forward as it is.
        packageManager.getLaunchIntentForPackage(packageName)?.let { startActivity(it.setPackage(null)) }
        finish()
    }
}
